package manifest

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"go.yaml.in/yaml/v3"
)

func describeAll(documents []Document, err error) string {
	var all strings.Builder
	for _, d := range documents {
		fmt.Fprintln(&all, d.Line, d.LineOf("spec.x"), string(d.JSON()), d.Warnings)
	}
	if err != nil {
		return err.Error()
	}
	return all.String()
}

func TestScanningAgreesWithParsing(t *testing.T) {
	const items = "- a: 1\n  spec:\n    x: &x [1, 2]\n# note\n\n-\n  b: |+\n    - text\n\n- {c: *x, d: 1, d: 2}\n"
	indented := "  " + strings.ReplaceAll(strings.TrimSuffix(items, "\n"), "\n", "\n  ") + "\n"
	long := strings.Repeat("é😀\r\n\ufeff# ", chunkSize/5)
	for name, text := range map[string]string{
		"documents":              "a: 1\n---\n---\nspec:\n  x: 2\n...\n---\nb: 3",
		"a List from kubectl":    "apiVersion: v1\nitems:\n" + items + "kind: List\nmetadata: {}\n",
		"a typed List":           "---\napiVersion: v1\nkind: PodList\nitems: # all\n" + indented,
		"Lists among documents":  "a: 1\n---\nitems:\n" + indented + "kind: List\n---\nb: 1\n---\n" + items + "---\nspec:\n  x: 1\n",
		"items of no List":       "kind: Basket\nitems:\n" + items + "spec:\n  x: 1\n",
		"items twice":            "kind: List\nitems:\n- a: 1\nitems:\n- b: 1\n",
		"items in quotes":        "kind: List\nnote: 'a\nitems:\n- b: 1\nc'\n",
		"a List in a List":       "kind: List\nitems:\n- kind: List\n  items:\n  - a: 1\n- 5\n",
		"a fault in an item":     "kind: List\nitems:\n- a: 1\n- b: 1\n- c: 1\n\td: 1\n",
		"an unknown anchor":      "kind: List\nitems:\n- a: 1\n- b: *none\n",
		"a bad value":            "kind: List\nitems:\n- a: 1\n- b: .inf\n",
		"a wrong indent":         "kind: List\nitems:\n  - a: 1\n - b: 1\n",
		"many chunks":            "\ufeff# " + long + "\nspec:\r  x: 1",
		"a late bad byte":        "# " + long + "\na: \xff",
		"JSON values":            "{\"a\": 1}\n{\"spec\":\n{\"x\": 2}}",
		"a JSON array":           "[{\"a\": 1},\n\n{\"spec\":\n{\"x\": 2}}]\n[]",
		"a typed JSON List":      "{\"apiVersion\": \"v1\",\n\"items\": [\n{\"a\": 1, \"a\": 2},\n{\"spec\":\n{\"x\": 2}}],\n\"kind\": \"PodList\"}",
		"JSON items of no List":  "{\"items\": [\n1, {\"items\": [2]}], \"spec\": {\"items\": [3]}}",
		"JSON items twice":       `{"kind": "Basket", "items": [1], "items": 2}`,
		"JSON between markers":   "{\"a\": 1}\n---\n{\"b\": 1}\n",
		"a fault in a JSON item": "{\"kind\": \"List\", \"items\": [{},\n{\"a\":\n\n@}]}",
		"JSON that is cut off":   "{\"kind\": \"List\", \"items\": [{},\n{\"a\":\n1",
	} {
		t.Run(name, func(t *testing.T) {
			var documents []Document
			c := &collector{path: "f", each: func(d Document) { documents = append(documents, d) }}
			long, err := readLongText("f", iotest.HalfReader(strings.NewReader(text)))
			if err == nil {
				_, err = c.finish(c.scan(long))
			}
			if got, want := describeAll(documents, err), describeAll(Parse("f", []byte(text))); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestListsAreCutBeforeEachItem(t *testing.T) {
	text, err := readLongText("f", strings.NewReader("a: 1\n---\nitems:\n- a:\n  - 1\n- b: 1\nkind: List\n"))
	if err != nil {
		t.Fatal(err)
	}
	lists, err := findLists("f", text)
	if err != nil || len(lists) != 1 || fmt.Sprint(lists[0].cuts) != "[4 6 7]" {
		t.Errorf("got %v, %v, want one List that is cut before the lines 4, 6 and 7", lists, err)
	}
}

func TestWhatIsWrittenPaysForAliases(t *testing.T) {
	c := converter{path: "f", expanded: maxExpansion - 1000}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte("{a: &a [1, 2], b: *a}"), &document); err != nil {
		t.Fatal(err)
	}
	for range 100 {
		if _, err := c.convert(document.Content[0], 0); err != nil {
			t.Fatal(err)
		}
	}
}
