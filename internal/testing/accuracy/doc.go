// Package accuracy is the benchmark behind docs/accuracy.md. Its tests play real data through the
// engine, print that page's tables, and fail when a figure misses its target:
//
//	make accuracy
package accuracy
