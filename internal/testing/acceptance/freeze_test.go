//go:build unix

package acceptance

import "syscall"

// freeze stops the process, as a long pause of its machine would.
func (p *process) freeze() { p.signal(syscall.SIGSTOP) }

func (p *process) wake() { p.signal(syscall.SIGCONT) }
