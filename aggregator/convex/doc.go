// Package convex minimizes a stream of convex losses: play a point, learn the gradient there, repeat.
//
// A [Regularizer] and a [Domain] set the geometry. On them run [NewDualAveraging],
// [NewMirrorDescent] and [NewFTRL], which follows the regularized leader in full.
// [NewGradientDescent] and [NewStrongDescent] are the Euclidean gradient methods. With no options
// a learner tunes its rate from the gradients it has seen, in any unit. Each reports the bound
// that it has proved on its regret so far, and can be stored and restored.
//
// Nothing here is safe for concurrent use. Results have the same bits on every CPU.
package convex
