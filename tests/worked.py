from matgrad.calculus.deriver import Deriver
from matgrad.expr.walk import has_pending


def worked_out(root):
    """`root` with every derivative and differential replaced by an exact formula."""
    if not has_pending(root):
        return root
    deriver = Deriver([root])
    return deriver.work(deriver.roots[0])
