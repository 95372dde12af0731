package manifest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

const clean = `kind: A
spec:
  note: |
    café 😀
  ports: [80]
---
kind: B
`

const (
	cleanA = `{"kind":"A","spec":{"note":"café 😀\n","ports":[80]}}`
	cleanB = `{"kind":"B"}`
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

var sameAsClean = map[string]string{
	"clean":               clean,
	"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
	"BOM":                 byteOrderMark + clean,
	"BOM in each part":    byteOrderMark + strings.Replace(clean, "kind: B", byteOrderMark+"kind: B", 1),
	"UTF-16LE":            inUTF16(binary.LittleEndian, byteOrderMark+strings.ReplaceAll(clean, "\n", "\r\n")),
	"UTF-16BE":            inUTF16(binary.BigEndian, byteOrderMark+clean),
	"empty documents":     "# a\n---\n---\n# b\n--- # c\n" + clean + "...\n---\nnull\n---",
	"JSON stream":         cleanA + "\n\t" + cleanB,
	"JSON array":          byteOrderMark + "[" + cleanA + "," + cleanB + "]",
	"JSON escapes":        strings.Replace(cleanA, "😀", `\ud83d\ude00`, 1) + cleanB,
	"JSON between dashes": cleanA + "\n---\n" + cleanB,
	"nested Lists":        "kind: List\nitems:\n- " + cleanA + "\n- {kind: List, items: [{kind: B}]}\n- {kind: List}",
	"anchors and merges": `kind: List
x: &x {note: "café 😀\n", ports: [1]}
z: &z {note: other}
items:
- kind: A
  spec: {ports: [80], <<: [*x, *z]}
- kind: B`,
}

func TestFormsOfAFileGiveTheSameObjects(t *testing.T) {
	for name, text := range sameAsClean {
		documents, err := Parse("f", []byte(text))
		var got []string
		for _, d := range documents {
			got = append(got, string(d.JSON()))
			if len(d.Warnings) > 0 {
				t.Errorf("%s: warnings %v", name, d.Warnings)
			}
		}
		if diff := cmp.Diff([]string{cleanA, cleanB}, got); diff != "" || err != nil {
			t.Errorf("%s: error %v, -want +got:\n%s", name, err, diff)
		}
	}
}

func TestScalarsAreTypedAsKubectlTypesThem(t *testing.T) {
	for _, text := range strings.Split(`yes|No|y|OFF|"on"|!!str yes|!!bool yes|yEs|true|~||0644|0o17|089|0x1F|0b11|1_000|+1|-0|1.0|1.50|1e3|.5|1.2.3|`+
		`1:30|2024-01-02|2024-01-02T03:04:05Z|9007199254740993|18446744073709551615|1e100|!!float 1|!!binary aGk=|!other 1|<<|=|{on: 1, 2: a, 1.5: b}`, "|") {
		data := []byte("a: " + text)
		want, err := yaml.YAMLToJSON(data)
		if err != nil {
			t.Fatal(err)
		}
		documents, err := Parse("f", data)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := documents[0].JSON(); string(got) != string(want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestNumbersAreExact(t *testing.T) {
	want := []any{[]any{int64(9007199254740993), json.Number("123456789012345678901234567890"), int64(2), 2.5}}
	for _, start := range []string{"", "--- "} {
		got, err := ParseValues("f", []byte(start+"[9007199254740993, 123456789012345678901234567890, 2.0, 2.5]"))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("after %q: error %v, -want +got:\n%s", start, err, diff)
		}
	}
}

func TestItemsOfATypedListGetItsKind(t *testing.T) {
	documents, err := Parse("f", []byte("apiVersion: v1\nkind: PodList\nitems:\n- spec: {}"))
	if err != nil || len(documents) != 1 || documents[0].Line != 4 || string(documents[0].JSON()) != `{"apiVersion":"v1","kind":"Pod","spec":{}}` {
		t.Errorf("got %v, %v", documents, err)
	}
}

func TestARepeatedKeyWarnsAndTheLastWins(t *testing.T) {
	for _, text := range []string{"a:\n- b: 1\n  b: 2", "{\"a\":\n[{\"b\":1,\n\"b\":2}]}"} {
		documents, err := Parse("f", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%s %v", documents[0].JSON(), documents[0].Warnings)
		if want := `{"a":[{"b":2}]} [f:3: key "b" is given twice; its value on line 2 is dropped]`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLineOf(t *testing.T) {
	for _, text := range []string{`# comment
labels:
  a: x
  a.b/c: x
rules:
  - name: x
  - name: x
    validate:
      message: x
`, `
{"labels": {
  "a": "x",
  "a.b/c": "x"},
"rules": [
  {"name": "x"},
  {"name": "x",
   "validate":
     {"message": "x"}}]}
`} {
		documents, err := Parse("f", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for path, want := range map[string]int{
			"": 2, "absent": 2, "labels.a": 3, "labels.a.b/c": 4, "labels[a.b/c]": 4, "rules[7]": 5, "rules[0].validate": 6,
			"rules[1].validate.pattern.spec": 8, "rules[1].validate.message": 9,
		} {
			if got := documents[0].LineOf(path); got != want {
				t.Errorf("%q is on line %d, want %d, in\n%s", path, got, want, text)
			}
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a:\n\tb: 1":                     "f:2: not valid YAML: found character that cannot start any token; indent with spaces, not tabs",
		"```yaml\na: 1\n```":             "f:1: not valid YAML: found character that cannot start any token; remove the Markdown fence",
		"a:\u00a01\nb: 2":                "f:2: not valid YAML: mapping values are not allowed in this context; replace the no-break space",
		"a: 1\nb: [1\nc: 2":              "f:2: not valid YAML: did not find expected ',' or ']'",
		"a: 1\nb: *latest":               "f:2: not valid YAML: unknown anchor 'latest' referenced; quote",
		"a: 1\nb: {{ request.name }}":    "f:2: a key must be text; quote a value that starts with {{",
		"a: 1\n---\nhello":               `f:3: expected an object with keys and values, found "hello"`,
		"a: 1\nb: caf\xe9":               "f:2: byte 0xe9 is not UTF-8",
		"a: 1\nb: \x1b[0m":               "f:2: control character U+001B",
		"a: .inf":                        "f:1: .inf is not a number that JSON can hold",
		"a: {<<: 1}":                     "f:1: only an object can be merged",
		"a: &a [*a]":                     "f:1: nested deeper than the limit of 1000 levels, or an alias contains itself",
		"{\"a\": 1,\n\"b\": [":           "f:2: not valid JSON: unexpected EOF",
		"{\"a\": 1,\n\"b\": 1 \"c\": 2}": "f:2: not valid JSON: invalid character",
		bomb:                             "aliases expand to more than the limit of 64 MiB",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	if _, err := Parse("f", make([]byte, MaxSize+1)); err == nil || !strings.Contains(err.Error(), "f: larger than the limit of 128 MiB") {
		t.Errorf("got %v for a file over the limit", err)
	}
}

// Whatever is accepted must read back unchanged from its own JSON.
func FuzzParse(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add([]byte(text), "spec.ports[0]")
	}
	f.Fuzz(func(t *testing.T, data []byte, fieldPath string) {
		documents, err := Parse("f", data)
		if _, located := errors.AsType[*Error](err); err != nil && !located {
			t.Fatalf("%v names no file", err)
		}
		for _, d := range documents {
			if d.LineOf(fieldPath) < 1 {
				t.Errorf("%q has no line", fieldPath)
			}
			again, err := ParseValues("f", d.JSON())
			if err != nil || len(again) != 1 {
				t.Fatalf("%s reads back as %v, %v", d.JSON(), again, err)
			}
			if encoded, _ := json.Marshal(again[0]); string(encoded) != string(d.JSON()) {
				t.Errorf("%s reads back as %s", d.JSON(), encoded)
			}
		}
	})
}

func TestUTF16WithoutAMarkIsRefused(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		_, err := Parse("f", []byte(inUTF16(order, clean)))
		if err == nil || !strings.Contains(err.Error(), "UTF-16 without a byte order mark") {
			t.Errorf("%s: got %v", order, err)
		}
	}
}
