% Writes the two workspaces beside this script: octave-cli workspace.m
save_header_format_string('# Created by Octave');
A = [1.5 -2; 3 4000]; x = [1; 2; 3]; T = 0.5; flags = [true false]; counts = int32([1 2; 3 4]);
D = 2 * eye(2, 3); S = sparse([1 0; 7 2.5]); steps = 0:0.1:0.3; N = reshape(1:12, 2, 3, 2);
P = eye(3)([2 3 1], :); Q = eye(3)(:, [2 3 1]); gaps = [1 NA]; none = [];
global g; g = 5;
z = 1 + 2i; words = ['# name: A'; '1 2 3 4 5'];
% These hold names that the workspace has too.
zoo.A = [9 9]; zoo.cells = {1, struct('x', 2)}; zoo.T = 3;
save -v7 binary.mat
handle = @(v) v + g;
save text.mat
