package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// loops writes passes over vectors of one length: whole blocks of four, then the tail.
type loops struct {
	length, tail Register // numbers of elements
	labels       int
	held         map[place]VecVirtual // in a shortcut, the blocks stored so far
}

// place names a block of a vector.
type place struct {
	vector Register
	offset int
}

// shortcut writes body for vectors of exactly two blocks, which need no loop and can stay in
// registers from pass to pass, and then for any length.
func shortcut(body func(*loops)) func(*loops) {
	return func(k *loops) {
		general := k.label("general")
		CMPQ(k.length, I8(8))
		JNE(LabelRef(general))
		body(&loops{held: map[place]VecVirtual{}})
		VZEROUPPER()
		RET()
		Label(general)
		body(k)
	}
}

// kernel declares a function whose vectors are as long as the parameter named sized.
func kernel(name, signature, sized string, body func(*loops)) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
	k := &loops{length: Load(Param(sized).Len(), GP64()), tail: GP64()}
	MOVQ(k.length, k.tail)
	ANDQ(I8(3), k.tail)
	body(k)
	VZEROUPPER()
	RET()
}

func (k *loops) label(name string) string {
	k.labels++
	return fmt.Sprint(name, k.labels)
}

func (k *loops) each(body func(block)) {
	k.groups([]int{2, 1}, func(blocks []block) {
		for _, b := range blocks {
			body(b)
		}
	})
}

// groups writes one loop for each width, in blocks. The last width must be 1.
func (k *loops) groups(widths []int, body func([]block)) {
	if k.held != nil {
		body([]block{{loops: k}, {loops: k, offset: 32}})
		return
	}
	index := GP64()
	XORQ(index, index)
	for _, width := range widths {
		loop, after := k.label("loop"), k.label("after")
		blocks, last := make([]block, width), GP64()
		for i := range blocks {
			blocks[i] = block{loops: k, index: index, offset: 32 * i}
		}
		LEAQ(Mem{Base: k.length, Disp: -4 * width}, last)
		CMPQ(index, last)
		JG(LabelRef(after))
		Label(loop)
		body(blocks)
		ADDQ(I8(4*width), index)
		CMPQ(index, last)
		JLE(LabelRef(loop))
		Label(after)
	}

	done := k.label("done")
	TESTQ(k.tail, k.tail)
	JZ(LabelRef(done))
	masks, offset, mask := GP64(), GP64(), YMM()
	LEAQ(NewDataAddr(Symbol{Name: "·tailMasks"}, 0), masks)
	IMUL3Q(U8(32), k.tail, offset)
	VMOVUPD(Mem{Base: masks, Index: offset, Scale: 1}, mask)
	body([]block{{loops: k, index: index, mask: mask}})
	Label(done)
}

// block is four elements. In the tail, mask marks those that exist.
type block struct {
	loops  *loops
	index  Register
	offset int // in bytes
	mask   VecVirtual
}

func (b block) at(vector Register) Mem {
	return Mem{Base: vector, Index: b.index, Scale: 8, Disp: b.offset}
}

// load gives 0 for elements past the end.
func (b block) load(vector Register) VecVirtual {
	if v, ok := b.loops.held[place{vector, b.offset}]; ok {
		return v
	}
	at := b.at(vector)
	if b.mask == nil {
		v := YMM()
		VMOVUPD(at, v)
		return v
	}
	v := zero()
	b.byElement(
		func() { VMOVSD(at, v.AsX()) },
		func() { VMOVHPD(at.Offset(8), v.AsX(), v.AsX()) },
		func() {
			third := XMM()
			VMOVSD(at.Offset(16), third)
			VINSERTF128(U8(1), third, v, v)
		})
	return v
}

func (b block) store(vector Register, v VecVirtual) {
	if b.loops.held != nil {
		b.loops.held[place{vector, b.offset}] = v
	}
	at := b.at(vector)
	if b.mask == nil {
		VMOVUPD(v, at)
		return
	}
	b.byElement(
		func() { VMOVSD(v.AsX(), at) },
		func() { VMOVHPD(v.AsX(), at.Offset(8)) },
		func() {
			third := XMM()
			VEXTRACTF128(U8(1), v, third)
			VMOVSD(third, at.Offset(16))
		})
}

// byElement moves the tail one element at a time. Masked moves would stall each pass until the
// stores of the one before had reached the cache.
func (b block) byElement(first, second, third func()) {
	done := b.loops.label("moved")
	first()
	CMPQ(b.loops.tail, I8(2))
	JB(LabelRef(done))
	second()
	JE(LabelRef(done))
	third()
	Label(done)
}

// padded takes the elements past the end from padding.
func (b block) padded(v, padding VecVirtual) VecVirtual {
	if b.mask == nil {
		return v
	}
	blend := YMM()
	VBLENDVPD(b.mask, v, padding, blend)
	return blend
}

type instruction func(...Op)

// apply returns left ∘ right in a new register.
func apply(op instruction, left VecVirtual, right Op) VecVirtual {
	v := YMM()
	op(right, left, v)
	return v
}

// fold leaves (v0 ∘ v2) ∘ (v1 ∘ v3) in every lane.
func fold(op instruction, v VecVirtual) VecVirtual {
	halves, neighbors := YMM(), YMM()
	VPERM2F128(U8(1), v, v, halves)
	v = apply(op, v, halves)
	VPERMILPD(U8(5), v, neighbors)
	return apply(op, v, neighbors)
}

// extreme folds a minimum or maximum, and makes a zero positive.
func extreme(op instruction, v VecVirtual) VecVirtual { return apply(VADDPD, fold(op, v), zero()) }

func zero() VecVirtual {
	v := YMM()
	VXORPD(v, v, v)
	return v
}

func broadcast(from Mem) VecVirtual {
	v := YMM()
	VBROADCASTSD(from, v)
	return v
}

func base(name string) Register { return Load(Param(name).Base(), GP64()) }

func argument(name string) VecVirtual { return broadcast(address(Param(name))) }

func result(v VecVirtual, index int) { VMOVSD(v.AsX(), address(ReturnIndex(index))) }

func address(c gotypes.Component) Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}
