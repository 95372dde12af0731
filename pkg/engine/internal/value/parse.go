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
	v, pos := p.value(0, 0)
	if _, pos = p.peek(pos); pos < len(text) {
		p.unexpected(pos, "the end of the document")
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
//
// Its methods take the position to read from, and return the one after what they have
// read. That keeps it in a register, which is faster than a field.
type parser struct {
	text     string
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

// fail records the first error. It returns the end of the text, which stops every loop.
func (p *parser) fail(pos int, format string, args ...any) int {
	if p.err == nil {
		p.err = fmt.Errorf("invalid JSON at byte %d: %s", pos, fmt.Sprintf(format, args...))
	}
	return len(p.text)
}

func (p *parser) unexpected(pos int, wanted string) int {
	if pos >= len(p.text) {
		return p.fail(pos, "the document ends early, expected %s", wanted)
	}
	return p.fail(pos, "found %q, expected %s", p.text[pos], wanted)
}

// peek returns the next byte that is not white space, or 0 at the end, and its position.
func (p *parser) peek(pos int) (byte, int) {
	for ; pos < len(p.text); pos++ {
		if c := p.text[pos]; !isSpace[c] {
			return c, pos
		}
	}
	return 0, pos
}

var isSpace = [256]bool{' ': true, '\n': true, '\t': true, '\r': true}

// accept skips white space, and then c if it is there.
func (p *parser) accept(pos int, c byte) (found bool, _ int) {
	next, pos := p.peek(pos)
	if next == c {
		return true, pos + 1
	}
	return false, pos
}

// expect skips white space and c, which must be there.
func (p *parser) expect(pos int, c byte, wanted string) int {
	found, pos := p.accept(pos, c)
	if !found {
		return p.unexpected(pos, wanted)
	}
	return pos
}

func (p *parser) value(pos, depth int) (Value, int) {
	p.values++
	if p.values > p.maxValues {
		return Value{}, p.fail(pos, "more than the limit of %d values", p.maxValues)
	}
	switch c, pos := p.peek(pos); c {
	case '"':
		s, pos := p.string(pos)
		return String(s), pos
	case '{', '[':
		if depth >= p.maxDepth {
			return Value{}, p.fail(pos, "nested deeper than %d levels", p.maxDepth)
		}
		if c == '[' {
			return p.array(pos+1, depth+1)
		}
		switch empty, pos := p.accept(pos+1, '}'); {
		case empty:
			return Value{tag: tag{kind: KindObject}}, pos
		case p.validateOnly:
			return Value{}, p.skipMembers(pos, depth+1)
		default:
			return p.object(pos, depth+1)
		}
	case 't':
		return Bool(true), p.literal(pos, "true")
	case 'f':
		return Bool(false), p.literal(pos, "false")
	case 'n':
		return Value{}, p.literal(pos, "null")
	default:
		return p.number(pos)
	}
}

// key reads a key and its colon.
func (p *parser) key(pos int) (string, int) {
	p.values++ // A key counts as a value, since it takes about as much memory.
	c, pos := p.peek(pos)
	if c != '"' {
		return "", p.unexpected(pos, "a key")
	}
	text, start := p.text, pos+1
	end := plainEnd(text, start)
	if end+1 < len(text) && text[end] == '"' && text[end+1] == ':' {
		return text[start:end], end + 2
	}
	key, pos := p.string(pos)
	return key, p.expect(pos, ':', "':'")
}

// skipMembers checks the rest of an object that is not empty, and builds nothing.
func (p *parser) skipMembers(pos, depth int) int {
	for more := true; more; more, pos = p.accept(pos, ',') {
		_, pos = p.key(pos)
		_, pos = p.value(pos, depth)
	}
	return p.expect(pos, '}', "',' or '}'")
}

// object reads the rest of an object that is not empty.
func (p *parser) object(pos, depth int) (Value, int) {
	base := len(p.members)
	var runs [][]Member
	for more := true; more; more, pos = p.accept(pos, ',') {
		if len(p.members)-base == longestRun {
			runs = append(runs, popRun(&p.members, base))
		}
		var key string
		var v Value
		if key, pos = p.key(pos); key == deferredKey {
			v, pos = p.deferredValue(pos, depth)
		} else {
			v, pos = p.value(pos, depth)
		}
		// A Member literal would be built on the stack and copied, which is slower.
		p.members = append(p.members, Member{})
		member := &p.members[len(p.members)-1]
		member.Key, member.Value = key, v
	}
	pos = p.expect(pos, '}', "',' or '}'")
	const bytesPerMember = 48
	expected := (len(p.text) - pos) / bytesPerMember
	members := moveToSlab(&p.memberSlab, &p.members, base, expected)
	return Object(join(runs, members)...), pos
}

// array reads the rest of an array.
func (p *parser) array(pos, depth int) (Value, int) {
	empty, pos := p.accept(pos, ']')
	if empty {
		return Value{tag: tag{kind: KindArray}}, pos
	}
	base := len(p.items)
	var runs [][]Value
	for more := true; more; more, pos = p.accept(pos, ',') {
		if len(p.items)-base == longestRun {
			runs = append(runs, popRun(&p.items, base))
		}
		var v Value
		if v, pos = p.value(pos, depth); !p.validateOnly {
			p.items = append(p.items, v)
		}
	}
	pos = p.expect(pos, ']', "',' or ']'")
	const bytesPerItem = 192
	expected := (len(p.text) - pos) / bytesPerItem
	items := moveToSlab(&p.itemSlab, &p.items, base, expected)
	return Array(join(runs, items)...), pos
}

// deferredValue is like value, but only checks an array, and keeps its text.
func (p *parser) deferredValue(pos, depth int) (Value, int) {
	c, start := p.peek(pos)
	if c != '[' {
		return p.value(start, depth)
	}
	p.validateOnly = true
	_, end := p.value(start, depth)
	p.validateOnly = false
	text := p.text[start:end]
	return Value{tag: tag{kind: KindArray, deferred: true}, data: unsafe.Pointer(unsafe.StringData(text)), word: uint64(len(text))}, end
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
		w := binary.LittleEndian.Uint64([]byte(text[end : end+8]))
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

func (p *parser) string(pos int) (string, int) {
	text, start := p.text, pos+1
	end := plainEnd(text, start)
	if end < len(text) && text[end] == '"' {
		return text[start:end], end + 1
	}
	return p.escapedString(pos, end)
}

var isCommonEscape = [256]bool{'"': true, '\\': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

// escapedString finishes a string whose first unusual byte is at end.
func (p *parser) escapedString(pos, end int) (string, int) {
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
		return "", p.unexpected(len(text), "the end of a string")
	}
	quoted := text[pos : end+1]
	var s string
	var err error
	switch {
	case !common:
		s, err = unquote(quoted)
	case !p.validateOnly:
		s, err = strconv.Unquote(quoted)
	}
	if err != nil {
		return "", p.fail(pos, "%v", err)
	}
	return s, end + 1
}

func unquote(quoted string) (s string, err error) {
	err = json.Unmarshal([]byte(quoted), &s)
	return s, err
}

func (p *parser) literal(pos int, word string) int {
	if !strings.HasPrefix(p.text[pos:], word) {
		return p.unexpected(pos, "a value")
	}
	return pos + len(word)
}

func (p *parser) number(start int) (Value, int) {
	pos := start
	if p.has(pos, '-') {
		pos++
	}
	if p.has(pos, '0') {
		pos++
	} else {
		pos = p.digits(pos, "a value")
	}
	whole := pos
	if p.has(pos, '.') {
		pos = p.digits(pos+1, "a digit")
	}
	if p.has(pos, 'e') || p.has(pos, 'E') {
		pos++
		if p.has(pos, '+') || p.has(pos, '-') {
			pos++
		}
		pos = p.digits(pos, "a digit")
	}
	if p.err != nil {
		return Value{}, len(p.text)
	}
	text := p.text[start:pos]
	if pos == whole {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n), pos
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Value{}, p.fail(pos, "the number is out of range")
	}
	return Float(f), pos
}

// has reports whether c stands at a position.
func (p *parser) has(pos int, c byte) bool { return pos < len(p.text) && p.text[pos] == c }

func (p *parser) digits(start int, wanted string) int {
	pos := start
	for pos < len(p.text) && p.text[pos]-'0' <= 9 {
		pos++
	}
	if pos == start {
		return p.unexpected(pos, wanted)
	}
	return pos
}
