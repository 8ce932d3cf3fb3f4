package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/wire"
)

// Limits on one request to /v1/events.
const (
	maxBodyBytes = 16 << 20
	maxEvents    = 100_000
)

const (
	// smallBodyBytes is read without asking for memory, as the headers are.
	smallBodyBytes = 64 << 10
	// A body over uploadBytes waits only for others as large.
	uploadBytes = 1 << 20
)

// readBody returns a request's text as UTF-8, whatever its Content-Type says.
func readBody(w http.ResponseWriter, r *request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return refusef(http.StatusRequestEntityTooLarge, input.TooLarge, "the body is over the limit of %d bytes", limit)
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, refusef(http.StatusUnsupportedMediaType, input.Unsupported, "Content-Encoding: send the body uncompressed")
	}
	body, err := readCounted(r, http.MaxBytesReader(w, r.Body, limit), limit)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	}
	if busy, ok := errors.AsType[*refusal](err); ok {
		return nil, busy
	}
	if err != nil {
		return nil, refusef(http.StatusBadRequest, input.InvalidJSON, "reading the body: %v", err)
	}
	return body, nil
}

// readCounted takes the memory for a body that is not small before it reads on.
func readCounted(r *request, raw io.Reader, limit int64) ([]byte, error) {
	if 0 <= r.ContentLength && r.ContentLength <= smallBodyBytes {
		return readSmall(raw, r.ContentLength)
	}
	text := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	var body bytes.Buffer
	// Of a body that does not say its length, the next class's memory is taken as it grows.
	sizes := []int64{smallBodyBytes, min(uploadBytes, limit), limit}
	if r.ContentLength >= 0 {
		sizes = []int64{r.ContentLength}
	}
	for _, size := range sizes {
		if err := r.takeForBody(size); err != nil {
			return nil, err
		}
		body.Grow(max(int(size)-body.Len(), 0) + 2*bytes.MinRead)
		if _, err := body.ReadFrom(io.LimitReader(text, size+1-int64(body.Len()))); err != nil || int64(body.Len()) <= size {
			return body.Bytes(), err
		}
	}
	_, err := body.ReadFrom(text) // UTF-16 can grow by half on the way
	return body.Bytes(), err
}

// readSmall spares the usual request the buffers of a transforming reader, which dwarf its body.
func readSmall(raw io.Reader, size int64) ([]byte, error) {
	// Every byte-order mark starts with this byte or a higher one.
	const lowestMark = 0xEF
	body := make([]byte, size)
	if _, err := io.ReadFull(raw, body); err != nil || size == 0 || body[0] < lowestMark {
		return body, err
	}
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	return body, err
}

func (r *request) takeForBody(size int64) error {
	if size <= smallBodyBytes {
		return nil
	}
	// One that has outgrown its class must not hold that class's memory while it waits.
	r.releaseMemory()
	if size <= uploadBytes {
		return r.take(r.memory.Bodies, size)
	}
	return r.take(r.memory.Uploads, size)
}

// piece is one JSON value of a body, and the line it starts on.
type piece struct {
	text []byte
	line int
}

// split takes a body apart into at least one event. It reads NaN and the like as the log's decoder does.
func split(body []byte) ([]piece, error) {
	pieces, err := splitJSON(body)
	if err == nil {
		return pieces, nil
	}
	if mended := wire.MendNonNumbers(body); mended != nil {
		return splitJSON(mended)
	}
	return nil, err
}

// splitJSON needs nothing between objects, since curl -d drops a file's line ends.
func splitJSON(body []byte) ([]piece, error) {
	allowDuplicates := jsontext.AllowDuplicateNames(true) // left for the event's own decoder to name
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), allowDuplicates)
	var pieces []piece
	for line, position := 1, 0; ; {
		start := len(body) - len(bytes.TrimLeft(body[position:], " \t\r\n"))
		gap := body[position:start]
		line += bytes.Count(gap, []byte("\n"))
		invalid := func(format string, args ...any) error {
			return refusef(http.StatusBadRequest, input.InvalidJSON, "line %d: "+format, append([]any{line}, args...)...)
		}
		switch {
		case start == len(body) && len(pieces) == 0:
			return nil, refusef(http.StatusBadRequest, input.InvalidJSON, "the body has no event")
		case start == len(body):
			return pieces, nil
		case len(pieces) == maxEvents:
			return nil, refusef(http.StatusRequestEntityTooLarge, input.TooLarge, "the body is over the limit of %d events", maxEvents)
		case position > 0 && !bytes.ContainsAny(gap, "\r\n") && (body[position-1] != '}' || body[start] != '{'):
			return nil, invalid("text follows an event; give each a line of its own")
		}
		if _, err := decoder.ReadValue(); err != nil {
			return nil, invalid("the event is not JSON: %.300v", causeOf(err))
		}
		position = int(decoder.InputOffset())
		text := jsontext.Value(body[start:position])
		pieces = append(pieces, piece{text, line})
		if breaks := bytes.Count(text, []byte("\n")); breaks > 0 {
			// Tools that read the topic expect a record to be one line.
			text = slices.Clone(text)
			_ = text.Compact(allowDuplicates) // it has just been read
			pieces[len(pieces)-1].text, line = text, line+breaks
		}
	}
}

func causeOf(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntax.Err
	}
	return err
}
