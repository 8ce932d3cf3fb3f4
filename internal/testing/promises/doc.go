// Package promises holds only tests, of what must stay true from one version to the next: the
// direction of imports, that another module can use the library, and that state stored by any
// earlier version still opens.
package promises
