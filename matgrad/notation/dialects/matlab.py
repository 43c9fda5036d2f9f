"""MATLAB and Octave. Every array has two axes there, so the formulas broadcast as NumPy's do."""

from matgrad.notation.dialects.numpy import ENTRYWISE, SHORT_INVERSES
from matgrad.notation.dialects.table import Library

_SPREAD = "along('sum', (a - along('mean', a, 'first', True))**2, 'first', True)"
_ROWS = f"""
{ENTRYWISE} {SHORT_INVERSES} erf inv det pinv expm logm sqrtm tril triu(a) -> f(a)
erfc(a) -> 1 - erf(a)
power(a, b) -> a**b
times(a, b) -> a * b
rdivide(a, b) -> a / b
atan2 cross(a, b) -> f(a, b)
hypot(a, b) -> sqrt(a**2 + b**2)
sum mean prod max min(a) -> along(f, a, 'first', True)
sum mean prod(a, dim==1) -> along(f, a, 0, True)
sum mean prod(a, dim==2) -> along(f, a, 1, True)
sum mean prod(a, dim=='all') -> f(a)
max min(a, none==[], dim==1) -> along(f, a, 0, True)
max min(a, none==[], dim==2) -> along(f, a, 1, True)
max min(a, none==[], dim=='all') -> f(a)
max(a, b) -> maximum(a, b)
min(a, b) -> minimum(a, b)
cumsum(a) -> running_sum(a)
sumsq(a) -> along('sum', a**2, 'first', True)
var(a, w=0) -> {_SPREAD} / (count(a, 'first') - 1)
var(a, w==1) -> {_SPREAD} / count(a, 'first')
std(a, w=0) -> sqrt({_SPREAD} / (count(a, 'first') - 1))
std(a, w==1) -> sqrt({_SPREAD} / count(a, 'first'))
diff(a, n=1) -> differences(a, 'first')
diff(a, n==2) -> differences(differences(with_rank(a, 1), 0), 0)
diff(a, n==1, dim==1) -> differences(a, 0)
diff(a, n==1, dim==2) -> differences(a, 1)
diff(a, n==2, dim==1) -> differences(differences(a, 0), 0)
diff(a, n==2, dim==2) -> differences(differences(a, 1), 1)
norm(a, p=2) -> matlab_norm(a, p, None)
vecnorm(a, p=2) -> entrywise_norm(a, p, 'first', True)
vecnorm(a, p, dim==1) -> entrywise_norm(a, p, 0, True)
vecnorm(a, p, dim==2) -> entrywise_norm(a, p, 1, True)
dot(a, b) -> plain_dot(a, b)
trace(a) -> tr(a)
diag(a) -> diag(a)
chol(a, part='upper') -> chol(a).T
chol(a, part=='lower') -> chol(a)
eig(a) -> eigenvalues(a, False)
svd(a) -> singular_values(a)
kron(a, b) -> kron(a, b)
triu(a, k==1) -> a - tril(a)
tril(a, k==-1) -> a - triu(a)
reshape(a, *shape) -> reshape(a, shape, 'F')
repmat(a, *shape) -> kron(filled(square_shape(shape), 1), a)
eye(*shape) -> eye(shape)
ones(*shape) -> filled(square_shape(shape), 1)
zeros(*shape) -> filled(square_shape(shape), 0)
size(a) -> shape_of(a)
size(a, dim==1) -> count(a, 0)
size(a, dim==2) -> count(a, 1)
numel(a) -> count(a, None)
length(a) -> count(a, 'longest')
"""
MATLAB = Library("matlab", "MATLAB", {"": _ROWS})
