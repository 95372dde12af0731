package main

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestJP(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"pod.yaml":  {Data: []byte("name: <cart>\nports: [80, 443]\n")},
		"query.txt": {Data: []byte("\ufeffports\r\n| [0]\r\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	query := func(args ...string) []string { return append([]string{"jp", "query"}, args...) }
	runCommandCases(t, map[string]commandCase{
		"several expressions": {
			args:   query("-i", "pod.yaml", "name", "ports", "ports[2]"),
			stdout: "# name\n\"\\u003ccart\\u003e\"\n# ports\n[\n  80,\n  443\n]\n# ports[2]\nnull\n",
		},
		"compact and unquoted":     {args: query("-cu", "-i", "pod.yaml", "to_upper(name)", "ports"), stdout: "# to_upper(name)\n<CART>\n# ports\n[80,443]\n"},
		"expression in a file":     {args: query("-i", "pod.yaml", "-q", "query.txt"), stdout: "# ports\n# | [0]\n80\n"},
		"expression on stdin":      {args: query("-i", "pod.yaml"), stdin: "ports[1]\n", stdout: "# ports[1]\n443\n"},
		"a List on stdin is whole": {args: query("length(items)"), stdin: `{"kind": "List", "items": [{}, {}]}`, stdout: "# length(items)\n2\n"},
		"several documents": {
			args: query("a"), stdin: "a: 1\n---\na: 2", stdout: "# a\n1\n",
			stderr: "Warning: <stdin> holds 2 documents; only the first is queried\n",
		},
		"no document":      {args: query("a"), code: 1, stderr: "Error: <stdin> holds no document\n"},
		"nothing to query": {args: query(), code: 1, stderr: "Error: give an expression or --input; standard input cannot hold both\n"},
		"bad expression":   {args: query("-i", "pod.yaml", "nope(a)"), code: 1, stderr: "Error: incorrect query nope(a): unknown function: nope\n"},
		"parse":            {args: []string{"jp", "parse"}, stdin: "a.b", stdout: "# a.b\nSubexpression\n  Field a\n  Field b\n"},
		"function": {
			args: []string{"jp", "function", "split", "nope"}, stderr: "Warning: there is no function \"nope\"\n",
			stdout: "Name: split\n  Signature: split(text string, separator string) array\n" +
				"  Note: The parts between separators, or the characters if the separator is empty.\n\n",
		},
		"misspelt subcommand": {args: []string{"jp", "quer"}, code: 1, stderr: "Error: unknown command \"quer\" for \"sluice jp\"\n"},
	})
}
