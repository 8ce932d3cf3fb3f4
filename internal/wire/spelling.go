package wire

import (
	"bytes"
	"math/big"
	"regexp"
	"slices"
	"strconv"
)

// maxNameExponent is beyond any float's. It bounds the digits that a few bytes can stand for.
const maxNameExponent = 400

// NumberName returns the one spelling that a JSON number has as a key, id or other name: without
// an exponent, and without zeros after the point. So 42, 42.0 and 4.2e1 are all 42. No digit is
// lost, however long the number.
func NumberName(number []byte) []byte {
	if !slices.ContainsFunc(number, func(c byte) bool { return c-'0' > 9 }) {
		return number
	}
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		exponent, err := strconv.Atoi(string(number[at+1:]))
		if err != nil || max(exponent, -exponent, at) > maxNameExponent {
			return number
		}
		exact, ok := new(big.Rat).SetString(string(number))
		if !ok {
			return number
		}
		decimals, _ := exact.FloatPrec()
		return []byte(exact.FloatString(decimals))
	}
	if bytes.IndexByte(number, '.') >= 0 {
		number = bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
	}
	if string(number) == "-0" {
		return number[1:]
	}
	return number
}

// stringOrNonNumber matches strings too, so that words inside them are passed over.
var stringOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b(?:NaN|nan|NA|Infinity|Inf|inf)\b`)

// MendNonNumbers rewrites what Python, Java and R write for numbers that JSON lacks. NaN and NA
// become null, and infinity a number too large for a float. It returns nil if the text has none.
func MendNonNumbers(text []byte) []byte {
	mended := stringOrNonNumber.ReplaceAllFunc(text, func(word []byte) []byte {
		switch word[0] {
		case '"':
			return word
		case 'I', 'i':
			return []byte("1e999")
		}
		return []byte("null")
	})
	if bytes.Equal(mended, text) {
		return nil
	}
	return mended
}

// RegistryPrefixBytes is the length of the zero byte and the schema's id, which a schema
// registry's serializers put before each key and value.
const RegistryPrefixBytes = 5

// CutRegistryPrefix returns what follows such a prefix, or the data as it is if it has none.
func CutRegistryPrefix(data []byte) (rest []byte, found bool) {
	if len(data) < RegistryPrefixBytes || data[0] != 0 {
		return data, false
	}
	return data[RegistryPrefixBytes:], true
}
