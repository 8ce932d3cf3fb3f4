package fence

import "context"

type freeingKey struct{}

// Freeing marks the writes made under ctx as steps of a task that frees more than it stores.
// A store that is full takes them all the same, since nothing else would make room in it.
func Freeing(ctx context.Context) context.Context {
	return context.WithValue(ctx, freeingKey{}, true)
}

// IsFreeing reports whether ctx comes from Freeing.
func IsFreeing(ctx context.Context) bool {
	return ctx.Value(freeingKey{}) != nil
}
