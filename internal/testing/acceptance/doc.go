// Package acceptance holds only tests, which drive the built program as its users do.
package acceptance
