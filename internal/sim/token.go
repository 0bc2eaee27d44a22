package sim

// docs/testing.md gives the layout of a token. Anything that changes the meaning
// of its bytes, such as the table of delays or the order of the line, needs a new
// version.

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"regexp"
	"strings"
)

// DefaultMaxSteps is the step limit that a token leaves out.
const DefaultMaxSteps = 1_000_000

const (
	tokenVersion = "1"
	headerSize   = 8
	checksumSize = 2
)

var (
	tokenEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
	tokenSyntax   = regexp.MustCompile(`^(?:brew_replay=)?(brew(\d+)-(.*))$`)
)

// A Token is all that it takes to repeat a run.
type Token struct {
	Subject     uint32 // identifies the test, and the call in it
	Fingerprint uint32
	Rules       Rules
	Departures  []Departure
}

func (r *Rules) flags() []*bool {
	return []*bool{&r.AnyOrder, &r.Cancel, &r.Faults.Resets, &r.Faults.Stalls, &r.Faults.Refusals}
}

// String encodes the token.
func (tk Token) String() string {
	var flags uint64
	for i, flag := range tk.Rules.flags() {
		if *flag {
			flags |= 1 << i
		}
	}
	data := binary.BigEndian.AppendUint32(nil, tk.Subject)
	data = binary.BigEndian.AppendUint32(data, tk.Fingerprint)
	data = binary.AppendUvarint(data, flags)
	if tk.Rules.MaxSteps == DefaultMaxSteps {
		data = binary.AppendUvarint(data, 0)
	} else {
		data = binary.AppendUvarint(data, uint64(tk.Rules.MaxSteps))
	}
	for _, d := range tk.Departures {
		data = binary.AppendUvarint(data, uint64(d.Index)<<3|uint64(d.Kind))
		data = binary.AppendUvarint(data, uint64(d.Choice))
	}
	data = binary.BigEndian.AppendUint16(data, uint16(crc32.ChecksumIEEE(data)))
	return "brew" + tokenVersion + "-" + tokenEncoding.EncodeToString(data)
}

// ParseToken decodes a token, as it may have been pasted.
func ParseToken(text string) (Token, error) {
	parts := tokenSyntax.FindStringSubmatch(strings.ToLower(strings.Trim(text, " \t\r\n\"'")))
	switch {
	case parts == nil:
		return Token{}, fmt.Errorf("brewtest: %.60q is not a replay token: those begin with \"brew%s-\"; copy one from a failure's report", text, tokenVersion)
	case parts[2] != tokenVersion:
		return Token{}, fmt.Errorf("brewtest: the replay token is of version %.10s, and this brew reads version %s; search again for a new one", parts[2], tokenVersion)
	}
	tk, err := decodeToken(parts[3])
	// Encoding it again checks the checksum, and every bit that decoding ignored.
	if err != nil || tk.String() != parts[1] {
		return Token{}, fmt.Errorf("brewtest: the replay token %.60q is damaged; copy the whole of it again", text)
	}
	return tk, nil
}

var errMalformed = errors.New("malformed token")

func decodeToken(text string) (Token, error) {
	data, err := tokenEncoding.DecodeString(text)
	if err != nil || len(data) < headerSize+checksumSize {
		return Token{}, errMalformed
	}
	var numbers []int
	for rest := data[headerSize : len(data)-checksumSize]; len(rest) > 0; {
		number, size := binary.Uvarint(rest)
		if size <= 0 || number > math.MaxInt {
			return Token{}, errMalformed
		}
		numbers = append(numbers, int(number))
		rest = rest[size:]
	}
	if len(numbers) == 0 || len(numbers)%2 != 0 {
		return Token{}, errMalformed
	}

	tk := Token{Subject: binary.BigEndian.Uint32(data), Fingerprint: binary.BigEndian.Uint32(data[4:])}
	for i, flag := range tk.Rules.flags() {
		*flag = numbers[0]&(1<<i) != 0
	}
	if tk.Rules.MaxSteps = numbers[1]; tk.Rules.MaxSteps == 0 {
		tk.Rules.MaxSteps = DefaultMaxSteps
	}
	for rest := numbers[2:]; len(rest) > 0; rest = rest[2:] {
		tk.Departures = append(tk.Departures, Departure{Kind(rest[0] & 7), rest[0] >> 3, rest[1]})
	}
	return tk, nil
}
