package value

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"
)

// DefaultMaxDepth bounds the nesting of what a policy builds. The deepest objects
// in real use, CRD schemas, reach about 60 levels.
const DefaultMaxDepth = 512

// MaxDocumentDepth bounds the nesting of what is parsed. It is the 10,000 levels
// that the API server accepts, and room for the review or list around an object.
const MaxDocumentDepth = 10_016

// deferredKey names the one array that Parse validates but does not build until it
// is read. Managed fields are half of a typical object, and hardly any rule reads
// them.
const deferredKey = "managedFields"

// Parse decodes one JSON document. The result shares memory with text.
func Parse(text string) (Value, error) { return ParseDepth(text, MaxDocumentDepth) }

// ParseDepth is Parse with another bound on nesting.
func ParseDepth(text string, maxDepth int) (Value, error) {
	p := parsers.Get().(*parser)
	defer p.release()
	return p.document(text, maxDepth, math.MaxInt)
}

func (p *parser) document(text string, maxDepth, maxValues int) (Value, error) {
	p.text, p.maxDepth, p.maxValues = text, maxDepth, maxValues
	v := p.value(0)
	p.peek()
	if p.pos < len(text) {
		p.unexpected("the end of the document")
	}
	if p.err != nil {
		return Value{}, p.err
	}
	return v, nil
}

// MustParse is Parse for text that is known to be JSON.
func MustParse(text string) Value {
	v, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return v
}

// parseDeferred cannot fail: the text was checked when it was deferred.
func parseDeferred(text string) []Value {
	v, _ := ParseDepth(text, math.MaxInt)
	return v.Items()
}

// parser reads one JSON document with few allocations. It collects the children of
// the objects and arrays that are still open on two reusable stacks. When a
// container closes, its children move to a slab: a larger block of memory that
// several containers share and that the result owns.
type parser struct {
	text     string
	pos      int
	maxDepth int
	// validateOnly is set inside a deferred array, where the syntax is checked but
	// no values are built.
	validateOnly bool
	err          error

	values, maxValues int

	members, memberSlab []Member
	items, itemSlab     []Value
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	const largestPooledStack = 4096
	if p.err == nil && cap(p.members)+cap(p.items) <= largestPooledStack {
		*p = parser{members: p.members[:0], items: p.items[:0]}
		parsers.Put(p)
	}
}

// fail records the first error and jumps to the end, which stops every loop.
func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("invalid JSON at byte %d: %s", p.pos, fmt.Sprintf(format, args...))
	}
	p.pos = len(p.text)
}

func (p *parser) unexpected(wanted string) {
	if p.pos >= len(p.text) {
		p.fail("the document ends early, expected %s", wanted)
		return
	}
	p.fail("found %q, expected %s", p.text[p.pos], wanted)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.pos < len(p.text); p.pos++ {
		if c := p.text[p.pos]; !isSpace[c] {
			return c
		}
	}
	return 0
}

var isSpace = [256]bool{' ': true, '\n': true, '\t': true, '\r': true}

func (p *parser) accept(c byte) bool {
	found := p.peek() == c
	if found {
		p.pos++
	}
	return found
}

func (p *parser) value(depth int) Value {
	p.values++
	if p.values > p.maxValues {
		p.fail("more than the limit of %d values", p.maxValues)
		return Value{}
	}
	switch c := p.peek(); c {
	case '"':
		return String(p.string())
	case '{', '[':
		if depth >= p.maxDepth {
			p.fail("nested deeper than %d levels", p.maxDepth)
			return Value{}
		}
		p.pos++
		switch {
		case c == '[':
			return p.array(depth + 1)
		case p.accept('}'):
			return Value{tag: tag{kind: KindObject}}
		case p.validateOnly:
			p.skipMembers(depth + 1)
			return Value{}
		default:
			return p.object(depth + 1)
		}
	case 't':
		return p.literal("true", Bool(true))
	case 'f':
		return p.literal("false", Bool(false))
	case 'n':
		return p.literal("null", Value{})
	default:
		return p.number()
	}
}

// key reads a key and its colon.
func (p *parser) key() string {
	p.values++ // A key counts as a value, since it takes about as much memory.
	if p.peek() != '"' {
		p.unexpected("a key")
		return ""
	}
	text, start := p.text, p.pos+1
	end := plainEnd(text, start)
	if end+1 < len(text) && text[end] == '"' && text[end+1] == ':' {
		p.pos = end + 2
		return text[start:end]
	}
	key := p.string()
	if !p.accept(':') {
		p.unexpected("':'")
	}
	return key
}

// skipMembers checks the rest of an object that is not empty, and builds nothing.
func (p *parser) skipMembers(depth int) {
	for more := true; more; more = p.accept(',') {
		p.key()
		p.value(depth)
	}
	if !p.accept('}') {
		p.unexpected("',' or '}'")
	}
}

// object reads the rest of an object that is not empty.
func (p *parser) object(depth int) Value {
	base := len(p.members)
	var runs [][]Member
	for more := true; more; more = p.accept(',') {
		if len(p.members)-base == longestRun {
			runs = append(runs, popRun(&p.members, base))
		}
		var v Value
		key := p.key()
		if key == deferredKey && p.peek() == '[' {
			v = p.deferredArray(depth)
		} else {
			v = p.value(depth)
		}
		// A Member literal would be built on the stack and copied, which is slower.
		p.members = append(p.members, Member{})
		member := &p.members[len(p.members)-1]
		member.Key, member.Value = key, v
	}
	if !p.accept('}') {
		p.unexpected("',' or '}'")
	}
	const bytesPerMember = 48
	expected := (len(p.text) - p.pos) / bytesPerMember
	members := moveToSlab(&p.memberSlab, &p.members, base, expected)
	return Object(join(runs, members)...)
}

func (p *parser) array(depth int) Value {
	if p.accept(']') {
		return Value{tag: tag{kind: KindArray}}
	}
	base := len(p.items)
	var runs [][]Value
	for more := true; more; more = p.accept(',') {
		if len(p.items)-base == longestRun {
			runs = append(runs, popRun(&p.items, base))
		}
		v := p.value(depth)
		if !p.validateOnly {
			p.items = append(p.items, v)
		}
	}
	if !p.accept(']') {
		p.unexpected("',' or ']'")
	}
	const bytesPerItem = 192
	expected := (len(p.text) - p.pos) / bytesPerItem
	items := moveToSlab(&p.itemSlab, &p.items, base, expected)
	return Array(join(runs, items)...)
}

func (p *parser) deferredArray(depth int) Value {
	start := p.pos
	p.validateOnly = true
	p.value(depth)
	p.validateOnly = false
	text := p.text[start:p.pos]
	return Value{tag: tag{kind: KindArray, deferred: true}, data: unsafe.Pointer(unsafe.StringData(text)), word: uint64(len(text))}
}

// longestRun is the most children that one container keeps on a stack. A longer
// container is set aside in runs of this length, and joined when it closes. That
// allocates twice its size, where a growing stack would allocate six times as much.
const longestRun = 1024

func popRun[T Member | Value](stack *[]T, base int) []T {
	run := slices.Clone((*stack)[base:])
	*stack = slices.Delete(*stack, base, len(*stack))
	return run
}

func join[T Member | Value](runs [][]T, last []T) []T {
	if runs == nil {
		return last
	}
	return slices.Concat(append(runs, last)...)
}

// moveToSlab pops the stack's elements above base, copies them into the slab and
// returns the copy. If the slab is too full, it allocates a new one with spare
// room for about as many more elements as are expected.
func moveToSlab[T Member | Value](slab, stack *[]T, base, expected int) []T {
	const largestSpare = 128
	top := (*stack)[base:]
	if len(top) > len(*slab) {
		*slab = make([]T, len(top)+min(expected+len(*stack), largestSpare))
	}
	kept := (*slab)[:len(top):len(top)]
	copy(kept, top)
	clear(top)
	*slab, *stack = (*slab)[len(top):], (*stack)[:base]
	return kept
}

// plainEnd returns the position of the first byte, from start on, that needs
// special handling in a JSON string: a quote, a backslash, a control character or
// a byte that is not ASCII. It reads eight bytes at a time, so that a typical key
// costs one or two branches rather than one for each byte.
func plainEnd(text string, start int) int {
	const ones = 0x0101010101010101
	end := start
	for ; end+8 <= len(text); end += 8 {
		w := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(text[end:]), 8))
		// Each subtraction sets the top bit of a byte that is below a space, or is a
		// quote or a backslash. The borrow can also set that bit in later bytes,
		// which is harmless because only the first is used.
		if found := (w | (w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) & (utf8.RuneSelf * ones); found != 0 {
			return end + bits.TrailingZeros64(found)/8
		}
	}
	for end < len(text) && text[end] >= ' ' && text[end] < utf8.RuneSelf && text[end] != '"' && text[end] != '\\' {
		end++
	}
	return end
}

func (p *parser) string() string {
	text, start := p.text, p.pos+1
	end := plainEnd(text, start)
	if end < len(text) && text[end] == '"' {
		p.pos = end + 1
		return text[start:end]
	}
	return p.escapedString(end)
}

var isCommonEscape = [256]bool{'"': true, '\\': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

// escapedString finishes a string whose first unusual byte is at end.
func (p *parser) escapedString(end int) string {
	text := p.text
	common := true // it has only the escapes that JSON and Go share
	for ; end < len(text) && text[end] != '"'; end = plainEnd(text, min(end+1, len(text))) {
		switch c := text[end]; {
		case c == '\\':
			end++
			common = common && end < len(text) && isCommonEscape[text[end]]
		case c < ' ':
			common = false
		}
	}
	if end >= len(text) {
		p.pos = len(text)
		p.unexpected("the end of a string")
		return ""
	}
	quoted := text[p.pos : end+1]
	var s string
	var err error
	switch {
	case !common:
		s, err = unquote(quoted)
	case !p.validateOnly:
		s, err = strconv.Unquote(quoted)
	}
	if err != nil {
		p.fail("%v", err)
		return ""
	}
	p.pos = end + 1
	return s
}

func unquote(quoted string) (s string, err error) {
	err = json.Unmarshal([]byte(quoted), &s)
	return s, err
}

func (p *parser) literal(word string, v Value) Value {
	if !strings.HasPrefix(p.text[p.pos:], word) {
		p.unexpected("a value")
		return Value{}
	}
	p.pos += len(word)
	return v
}

func (p *parser) number() Value {
	start := p.pos
	p.skip('-')
	if !p.skip('0') {
		p.digits("a value")
	}
	whole := p.pos
	if p.skip('.') {
		p.digits("a digit")
	}
	if p.skip('e') || p.skip('E') {
		if !p.skip('+') {
			p.skip('-')
		}
		p.digits("a digit")
	}
	if p.err != nil {
		return Value{}
	}
	text := p.text[start:p.pos]
	if p.pos == whole {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n)
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		p.fail("the number is out of range")
	}
	return Float(f)
}

// skip is accept for a place where no white space may stand.
func (p *parser) skip(c byte) bool {
	if p.pos == len(p.text) || p.text[p.pos] != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) digits(wanted string) {
	start := p.pos
	for p.pos < len(p.text) && p.text[p.pos]-'0' <= 9 {
		p.pos++
	}
	if p.pos == start {
		p.unexpected(wanted)
	}
}
