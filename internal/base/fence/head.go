package fence

import (
	"bytes"
	"fmt"
)

// headFormat is text so that an operator can read it. The leading number is the format version.
const headFormat = "1 token=%q sequence=%d offset=%d stored=%t"

// A head says who owns a partition and how far its state has come.
// The zero head belongs to a partition that nobody has acquired.
type head struct {
	// token is random: a counter would start again after a flush and let an old owner pass.
	token string
	// sequence counts changes, because a commit need not move the offset.
	sequence uint64
	offset   int64
	stored   bool
}

func (h head) encode() []byte {
	return fmt.Appendf(nil, headFormat, h.token, h.sequence, h.offset, h.stored)
}

func decodeHead(raw []byte) (head, error) {
	var h head
	if raw == nil {
		return h, nil
	}
	_, err := fmt.Sscanf(string(raw), headFormat, &h.token, &h.sequence, &h.offset, &h.stored)
	if err != nil || !bytes.Equal(h.encode(), raw) {
		return head{}, fmt.Errorf("%w: %.120q", ErrUnreadable, raw)
	}
	return h, nil
}
