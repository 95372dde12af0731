package value

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseAndEncode(t *testing.T) {
	for text, want := range map[string]string{
		"\t{ \"b\" : [ ] , \"a\" : { } }\r\n":       `{"a":{},"b":[]}`,
		`{"a":1,"b":2,"a":3}`:                       `{"a":3,"b":2}`,
		`[1.0,1e6,-0,0.5,1e21,9007199254740993]`:    `[1,1000000,0,0.5,1e+21,9007199254740993]`,
		`"<é\n\/\ud83d\ude00"`:                      `"\u003cé\n/😀"`,
		`{"managedFields":[{"b":"\t","a":[null]}]}`: `{"managedFields":[{"a":[null],"b":"\t"}]}`,
	} {
		if got := MustParse(text).String(); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		``:                                      "at byte 0: the document ends early",
		`{"a" 1}`:                               "at byte 5: found '1', expected ':'",
		`[1,]`:                                  "expected a value",
		`01`:                                    "expected the end of the document",
		`1e999`:                                 "out of range",
		`"a\`:                                   "the end of a string",
		`{"managedFields":[{"a":"\x"}]}`:        "escape",
		strings.Repeat("[", MaxDocumentDepth+1): "nested deeper",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) = %v, want an error with %q", text, err, want)
		}
	}
}

func TestLongContainersKeepEveryChildInOrder(t *testing.T) {
	for _, length := range []int{longestRun - 1, longestRun, longestRun + 1, 3 * longestRun} {
		items, members := make([]string, length), make([]string, length)
		for i := range length {
			items[i] = fmt.Sprintf(`[%d]`, i)
			members[i] = fmt.Sprintf(`"%05d":{"n":%[1]d}`, i)
		}
		text := `[0,[` + strings.Join(items, ",") + `],{"a":0,"b":{` + strings.Join(members, ",") + `}}]`
		if got := MustParse(text).String(); got != text {
			t.Errorf("containers of %d children changed in parsing", length)
		}
	}
}

func TestPlainEndFindsEveryByteAtEveryPosition(t *testing.T) {
	const length = 20
	for c := range 256 {
		for at := range length {
			text, want := []byte(strings.Repeat("a", length)), length
			if text[at] = byte(c); c < ' ' || c > 0x7f || c == '"' || c == '\\' {
				want = at
			}
			if got := plainEnd(string(text), 0); got != want {
				t.Fatalf("plainEnd(%q) = %d, want %d", text, got, want)
			}
		}
	}
}

func TestAnArenaHoldsOneDocumentAtATime(t *testing.T) {
	kept, _, _ := ParseInArena(`{"kept":[1,{"a":2}]}`, DefaultMaxDepth, math.MaxInt)
	for _, count := range []int{1, 127, 128, 255, 256, 600, 3} {
		text := `[` + strings.Repeat(`{"a":1,"b":["`+strconv.Itoa(count)+`"]},`, count) + `{}]`
		v, arena, err := ParseInArena(text, DefaultMaxDepth, math.MaxInt)
		if err != nil || v.String() != text {
			t.Fatalf("%d items give %.80s, %v", count, v, err)
		}
		arena.Release()
		if slices.ContainsFunc(arena.members[:], func(m Member) bool { return m.Key != "" }) ||
			slices.ContainsFunc(arena.items[:], func(v Value) bool { return !v.IsNull() }) {
			t.Fatalf("after %d items, a released arena keeps its document alive", count)
		}
	}
	if got := kept.String(); got != `{"kept":[1,{"a":2}]}` {
		t.Errorf("a document that was not released became %s", got)
	}
}

func TestEqual(t *testing.T) {
	distinct := []Value{{}, Bool(false), Bool(true), Int(0), Int(1), Float(0.5), Int(int64(math.Float64bits(0.5))),
		String(""), String("1"), Array(), Array(Value{}), Object(), Object(Member{Key: "a"}), Object(Member{Key: "b"})}
	for i, a := range distinct {
		for j, b := range distinct {
			if got := Equal(a, MustParse(b.String())); got != (i == j) {
				t.Errorf("Equal(%v, %v) = %v", a, b, got)
			}
		}
	}
	for _, n := range []int64{2, math.MinInt64} {
		if !Equal(Int(n), Float(float64(n))) {
			t.Errorf("%d differs as a float", n)
		}
	}
}

func TestEditsLeaveTheOriginal(t *testing.T) {
	const text = `{"a":{"b":1},"c":2}`
	v := MustParse(text)
	for want, got := range map[string]Value{
		`{"a":{"b":1},"b":0,"c":2}`:    v.With("b", Int(0)),
		`{"a":{"b":0},"c":2}`:          v.WithAt([]string{"a", "b"}, Int(0)),
		`{"a":{"b":1},"c":{"d":true}}`: v.WithAt([]string{"c", "d"}, Bool(true)),
		`{"c":2}`:                      v.Without("a").Without("absent"),
		`null`:                         v.At("c", "d"),
		text:                           v,
	} {
		if got.String() != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestGetOnBothSidesOfTheScanLimit(t *testing.T) {
	v := Object()
	for i := range 2 * scanLimit {
		if _, found := v.Get(strconv.Itoa(i)); found {
			t.Fatalf("%d is found before it is set", i)
		}
		v = v.With(strconv.Itoa(i), Int(int64(i)))
		if got := v.At(strconv.Itoa(i / 2)); !Equal(got, Int(int64(i/2))) {
			t.Fatalf("key %d of %d gives %v", i/2, i, got)
		}
	}
}

func TestSizeGivesUpOnSharedSubtrees(t *testing.T) {
	v := String("x")
	for range 100 {
		v = Array(v, Object(Member{"k", v}))
	}
	if got := v.Size(1000); got <= 1000 {
		t.Errorf("Size = %d, want more than the limit", got)
	}
}

func TestGoForms(t *testing.T) {
	v, err := From(map[string]any{"n": 2.0, "list": []string{"a"}, "none": map[string]any(nil), "f": 0.5})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"n": int64(2), "list": []any{"a"}, "none": nil, "f": 0.5}, v.Any()); diff != "" {
		t.Error(diff)
	}
	if _, err := From([]any{math.NaN()}); err == nil {
		t.Error("NaN was accepted")
	}
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"b":[1,-2.5e3,true,null],"a":"é\u00e9\n","a":{}}`, "\"\xff\x7f\"", `"\ud800"`, `[1e999]`, "1\x00", `-`,
		`{"managedFields":[{"f:a":{"managedFields":[1,"\""]}}],"z":[[]]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want, got any
		wantErr := json.Unmarshal([]byte(text), &want)
		v, err := ParseDepth(text, 10000) // the limit of encoding/json
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, but encoding/json gives %v", err, wantErr)
		}
		if err != nil {
			return
		}
		if err := json.Unmarshal(v.AppendJSON(nil), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if again, err := From(v.Any()); err != nil || !Equal(again, v) {
			t.Errorf("%v comes back from Any as %v, %v", v, again, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	container := `{"name":"app","image":"example.com/app:1","ports":[{"containerPort":80}],"securityContext":{"runAsNonRoot":true}}`
	fields := `{"manager":"kubectl","fieldsV1":{"f:spec":{"k:{\"name\":\"app\"}":{".":{},"f:image":{},"f:name":{}}}}}`
	for _, count := range []int{2, 200} {
		text := `{"metadata":{"managedFields":[` + strings.Repeat(fields+",", count-1) + fields +
			`]},"spec":{"containers":[` + strings.Repeat(container+",", count-1) + container + `]}}`
		run := func(name string, parse func() error) {
			b.Run(name+"/containers="+strconv.Itoa(count), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if err := parse(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		data := []byte(text)
		run("value", func() error { _, err := Parse(text); return err })
		run("encoding-json", func() error { return json.Unmarshal(data, new(any)) })
	}
}

func TestParsedSizeCountsTheStack(t *testing.T) {
	const levels = 5000
	deep := ParsedSize(strings.Repeat(`["\"]",`, levels)+"0"+strings.Repeat("]", levels), math.MaxInt)
	wide := ParsedSize("["+strings.Repeat(`["\"["],`, levels)+"0]", math.MaxInt)
	if deep < 2<<20 || wide > 1<<20 {
		t.Errorf("got %d bytes for a deep text and %d for a wide one", deep, wide)
	}
}
