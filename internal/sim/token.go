package sim

// docs/testing.md gives the layout of a token. Anything that changes the meaning
// of its bytes needs a new version: the table of delays, the order of the line, or
// the schedule that a [Recipe] gives.

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"regexp"
	"slices"
	"strings"
)

// DefaultMaxSteps is the step limit that a token leaves out.
const DefaultMaxSteps = 1_000_000

const (
	maxTokenLength = 199
	headerSize     = 8
	checksumSize   = 2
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

	departures []Departure
	unpinned   bool // those of kind Arrival did not fit
	hasRecipe  bool // the others did not fit, and recipe makes them again
	recipe     Recipe
}

// Token returns the most exact token for r that is short enough.
func (r *Result) Token(subject uint32, rules Rules) Token {
	listed := Token{Subject: subject, Fingerprint: r.Fingerprint(), Rules: rules, departures: r.Departures}
	forms := []Token{listed, listed.withoutArrivals()}
	if r.recipe != nil {
		made := listed
		made.hasRecipe = true
		made.recipe = *r.recipe
		made.departures = slices.DeleteFunc(slices.Clone(r.Departures), func(d Departure) bool { return d.Kind != Arrival })
		forms = append(forms, made, made.withoutArrivals())
	}
	return forms[max(0, slices.IndexFunc(forms, Token.fits))]
}

func (tk Token) fits() bool { return len(tk.String()) <= maxTokenLength }

func (tk Token) withoutArrivals() Token {
	tk.unpinned = true
	tk.departures = deliberate(tk.departures)
	return tk
}

// Strategy returns a strategy for one replay.
func (tk Token) Strategy() Strategy {
	strategy := Follow(tk.departures)
	if tk.hasRecipe {
		strategy = tk.recipe.Strategy()
	}
	if tk.unpinned {
		return strategy
	}
	return pinned{strategy, newScript(tk.departures)}
}

// flags lists the bits of the flags, lowest first.
func (tk *Token) flags() []*bool {
	r := &tk.Rules
	flags := []*bool{&r.AnyOrder, &r.Cancel, &r.Faults.Resets, &r.Faults.Stalls, &r.Faults.Refusals}
	if r.Version1 {
		return flags
	}
	return append(flags, &r.Crashes, &r.Partitions, &r.BusyAnywhere, &tk.unpinned, &tk.hasRecipe)
}

// format returns what differs between the versions.
func (tk *Token) format() (prefix string, kindBits int, checksumStart uint32) {
	if tk.Rules.Version1 {
		return "brew1-", 3, 0
	}
	return "brew2-", 4, 2
}

// String encodes the token.
func (tk Token) String() string {
	prefix, kindBits, checksumStart := tk.format()
	var flags uint64
	for i, flag := range tk.flags() {
		if *flag {
			flags |= 1 << i
		}
	}
	numbers := []uint64{flags, 0}
	if tk.Rules.MaxSteps != DefaultMaxSteps {
		numbers[1] = uint64(tk.Rules.MaxSteps)
	}
	if tk.hasRecipe {
		numbers = append(numbers, tk.recipe.seed, uint64(tk.recipe.number))
		for _, count := range tk.recipe.counts {
			numbers = append(numbers, uint64(count))
		}
	}
	for _, d := range tk.departures {
		numbers = append(numbers, uint64(d.Index)<<kindBits|uint64(d.Kind), uint64(d.Choice))
	}

	data := binary.BigEndian.AppendUint32(nil, tk.Subject)
	data = binary.BigEndian.AppendUint32(data, tk.Fingerprint)
	for _, number := range numbers {
		data = binary.AppendUvarint(data, number)
	}
	data = binary.BigEndian.AppendUint16(data, uint16(crc32.Update(checksumStart, crc32.IEEETable, data)))
	return prefix + tokenEncoding.EncodeToString(data)
}

// ParseToken decodes a token, as it may have been pasted.
func ParseToken(text string) (Token, error) {
	parts := tokenSyntax.FindStringSubmatch(strings.ToLower(strings.Trim(text, " \t\r\n\"'")))
	switch {
	case parts == nil:
		return Token{}, fmt.Errorf("brewtest: %.60q is not a replay token: those begin with \"brew2-\"; copy one from a failure's report", text)
	case parts[2] != "1" && parts[2] != "2":
		return Token{}, fmt.Errorf("brewtest: the replay token is of version %.10s, and this brew reads versions 1 and 2; search again for a new one", parts[2])
	}
	tk := Token{Rules: Rules{Version1: parts[2] == "1"}}
	// Encoding it again checks the checksum, and every bit that decoding ignored.
	if err := tk.decode(parts[3]); err != nil || tk.String() != parts[1] {
		return Token{}, fmt.Errorf("brewtest: the replay token %.60q is damaged; copy the whole of it again", text)
	}
	return tk, nil
}

var errMalformed = errors.New("malformed token")

func (tk *Token) decode(text string) error {
	data, err := tokenEncoding.DecodeString(text)
	if err != nil || len(data) < headerSize+checksumSize {
		return errMalformed
	}
	tk.Subject = binary.BigEndian.Uint32(data)
	tk.Fingerprint = binary.BigEndian.Uint32(data[4:])

	in := varints{data: data[headerSize : len(data)-checksumSize]}
	flags := in.next(math.MaxUint64)
	for i, flag := range tk.flags() {
		*flag = flags&(1<<i) != 0
	}
	if tk.Rules.MaxSteps = int(in.next(math.MaxInt)); tk.Rules.MaxSteps == 0 {
		tk.Rules.MaxSteps = DefaultMaxSteps
	}
	if tk.hasRecipe {
		tk.recipe.seed = in.next(math.MaxUint64)
		tk.recipe.number = int(in.next(math.MaxInt))
		for kind := range kinds {
			tk.recipe.counts[kind] = int(in.next(math.MaxInt / 2))
		}
	}
	_, kindBits, _ := tk.format()
	for len(in.data) > 0 {
		place := int(in.next(math.MaxInt))
		d := Departure{Kind: Kind(place & (1<<kindBits - 1)), Index: place >> kindBits, Choice: int(in.next(math.MaxInt))}
		if d.Kind >= kinds {
			return errMalformed
		}
		tk.departures = append(tk.departures, d)
	}
	return in.err
}

// varints reads numbers until the first error, and gives 0 from then on.
type varints struct {
	data []byte
	err  error
}

func (v *varints) next(limit uint64) uint64 {
	number, size := binary.Uvarint(v.data)
	if size <= 0 || number > limit {
		*v = varints{err: errMalformed}
		return 0
	}
	v.data = v.data[size:]
	return number
}
