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

	"github.com/weighvane/weighvane/internal/engine"
)

// Limits on one request to /v1/events.
const (
	maxBodyBytes = 16 << 20
	maxEvents    = 100_000
)

// readBody returns a request's text as UTF-8, whatever its Content-Type says.
func readBody(w http.ResponseWriter, r *request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return refusef(http.StatusRequestEntityTooLarge, engine.TooLarge, "the body is over the limit of %d bytes", limit)
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, refusef(http.StatusUnsupportedMediaType, engine.Unsupported, "Content-Encoding: send the body uncompressed")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	}
	if err == nil {
		body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	}
	if err != nil {
		return nil, refusef(http.StatusBadRequest, engine.InvalidJSON, "reading the body: %v", err)
	}
	return body, nil
}

// piece is one JSON value of a body, and the line it starts on.
type piece struct {
	text []byte
	line int
}

// split takes a body apart into at least one event. Objects need nothing between them, since
// curl -d drops a file's line ends.
func split(body []byte) ([]piece, error) {
	allowDuplicates := jsontext.AllowDuplicateNames(true) // left for the event's own decoder to name
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), allowDuplicates)
	var pieces []piece
	for line, position := 1, 0; ; {
		start := len(body) - len(bytes.TrimLeft(body[position:], " \t\r\n"))
		gap := body[position:start]
		line += bytes.Count(gap, []byte("\n"))
		invalid := func(format string, args ...any) error {
			return refusef(http.StatusBadRequest, engine.InvalidJSON, "line %d: "+format, append([]any{line}, args...)...)
		}
		switch {
		case start == len(body) && len(pieces) == 0:
			return nil, refusef(http.StatusBadRequest, engine.InvalidJSON, "the body has no event")
		case start == len(body):
			return pieces, nil
		case len(pieces) == maxEvents:
			return nil, refusef(http.StatusRequestEntityTooLarge, engine.TooLarge, "the body is over the limit of %d events", maxEvents)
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
