// Command gen writes the AVX2 kernels of package vec. It is a module of its own, so that avo
// stays out of the main one. Each kernel repeats its portable twin operation for operation.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")

	kernel("sumAVX2", "func(x []float64) float64", "x", func(k *loops) {
		x, sum := base("x"), zero()
		k.each(func(b block) { VADDPD(b.load(x), sum, sum) })
		result(fold(VADDPD, sum), 0)
	})

	kernel("dotAVX2", "func(x, y []float64) float64", "x", func(k *loops) {
		x, y, sum := base("x"), base("y"), zero()
		k.each(func(b block) { VADDPD(apply(VMULPD, b.load(x), b.load(y)), sum, sum) })
		result(fold(VADDPD, sum), 0)
	})

	kernel("rangeAVX2", "func(x []float64) (least, top float64)", "x", func(k *loops) {
		x := base("x")
		least, top := broadcast(Mem{Base: x}), broadcast(Mem{Base: x})
		k.each(func(b block) {
			v := b.padded(b.load(x), top)
			VMINPD(v, least, least)
			VMAXPD(v, top, top)
		})
		result(extreme(VMINPD, least), 0)
		result(extreme(VMAXPD, top), 1)
	})

	kernel("scaleAVX2", "func(dst, x []float64, factor float64)", "x", func(k *loops) {
		k.scale(base("dst"), base("x"), argument("factor"))
	})

	kernel("expBelowAVX2", "func(dst, x []float64, top, rate float64) float64", "x", func(k *loops) {
		dst, x, top, rate, sum := base("dst"), base("x"), argument("top"), argument("rate"), zero()
		k.exp(dst, sum, func(b block) VecVirtual { return apply(VMULPD, apply(VSUBPD, b.load(x), top), rate) })
		result(fold(VADDPD, sum), 0)
	})

	kernel("hedgeRoundAVX2", "func(weights, scores, losses []float64, eta float64) (mean, best float64)", "weights", shortcut(hedgeRound))

	Generate()
}

func hedgeRound(k *loops) {
	weights, scores, losses := base("weights"), base("scores"), base("losses")
	least := broadcast(Mem{Base: losses})
	k.each(func(b block) { VMINPD(b.padded(b.load(losses), least), least, least) })
	least = fold(VMINPD, least)

	mean, top := zero(), YMM()
	VMOVUPD(constant(minusInfinity), top)
	k.each(func(b block) {
		loss := b.load(losses)
		VADDPD(apply(VMULPD, b.load(weights), loss), mean, mean)
		score := apply(VSUBPD, b.load(scores), apply(VSUBPD, loss, least))
		b.store(scores, score)
		VMAXPD(b.padded(score, top), top, top)
	})
	top = fold(VMAXPD, top)
	result(apply(VADDPD, apply(VSUBPD, least, top), zero()), 1)
	result(fold(VADDPD, mean), 0)

	eta, sum := argument("eta"), zero()
	k.exp(weights, sum, func(b block) VecVirtual {
		score := apply(VSUBPD, b.load(scores), top)
		b.store(scores, apply(VADDPD, score, zero()))
		return apply(VMULPD, score, eta)
	})
	factor := YMM()
	VMOVUPD(constant(one), factor)
	k.scale(weights, weights, apply(VDIVPD, factor, fold(VADDPD, sum)))
}

func (k *loops) scale(dst, x Register, factor VecVirtual) {
	k.each(func(b block) { b.store(dst, apply(VMULPD, b.load(x), factor)) })
}

// The rows of vec's table kernelConstants.
const (
	minusInfinity = iota
	one
	lowestExponent
	log2E
	rounder
	ln2High
	ln2Low
	firstCoefficient
)

func constant(row int) Mem { return NewDataAddr(Symbol{Name: "·kernelConstants"}, 32*row) }

// exp stores e^x, or 0 where x is under the lowest exponent, and adds it to sum. One exponential
// is a long chain of dependent operations, so several blocks go through each step together.
func (k *loops) exp(dst Register, sum VecVirtual, exponent func(block) VecVirtual) {
	k.groups([]int{4, 2, 1}, func(blocks []block) {
		type chain struct {
			block
			r, r2, p, inRange VecVirtual
		}
		chains := make([]chain, len(blocks))
		for i, b := range blocks {
			chains[i].block = b
		}
		step := func(do func(*chain)) {
			for i := range chains {
				do(&chains[i])
			}
		}
		pair := func(c *chain, n int) VecVirtual {
			return apply(VADDPD, apply(VMULPD, c.r, constant(firstCoefficient+n+1)), constant(firstCoefficient+n))
		}

		step(func(c *chain) {
			const greaterOrEqual = 13
			x := exponent(c.block)
			c.inRange = YMM()
			VCMPPD(U8(greaterOrEqual), constant(lowestExponent), x, c.inRange)
			c.r = apply(VANDPD, x, c.inRange)
			if c.mask != nil {
				c.r, c.inRange = apply(VANDPD, c.r, c.mask), apply(VANDPD, c.inRange, c.mask)
			}
		})
		step(func(c *chain) { c.p = apply(VADDPD, apply(VMULPD, c.r, constant(log2E)), constant(rounder)) })
		step(func(c *chain) {
			whole := apply(VSUBPD, c.p, constant(rounder))
			VPSLLQ(U8(52), c.p, c.p)
			c.store(dst, apply(VANDPD, c.inRange, c.p)) // the power of 2 waits there, for want of a register
			c.p = whole
		})
		step(func(c *chain) { c.r = apply(VSUBPD, c.r, apply(VMULPD, c.p, constant(ln2High))) })
		step(func(c *chain) { c.r = apply(VSUBPD, c.r, apply(VMULPD, c.p, constant(ln2Low))) })
		step(func(c *chain) { c.r2, c.p = apply(VMULPD, c.r, c.r), pair(c, 8) })
		for n := 6; n >= 0; n -= 2 {
			step(func(c *chain) {
				VMULPD(c.r2, c.p, c.p)
				VADDPD(pair(c, n), c.p, c.p)
			})
		}
		step(func(c *chain) { c.p = apply(VADDPD, apply(VMULPD, c.p, c.r2), c.r) })
		step(func(c *chain) { c.p = apply(VMULPD, apply(VADDPD, c.p, constant(one)), c.load(dst)) })
		step(func(c *chain) {
			c.store(dst, c.p)
			VADDPD(c.p, sum, sum)
		})
	})
}
