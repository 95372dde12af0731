package engine

import (
	"fmt"
	"strings"
	"testing"
)

func writtenAndEncoded(b blockingMessages) (written, encoded string) {
	var direct, library strings.Builder
	b.writeYAML(&direct)
	b.encodeYAML(&library)
	return direct.String(), library.String()
}

func FuzzBlockingMessagesAreWrittenAsTheEncoderWould(f *testing.F) {
	for _, message := range []string{
		"validation error: it isn't set. rule a-b failed at path /spec/", "Too many replicas", "true", "", "a b:", "a #b", "a: b ",
		"two\nlines here", "no ümlaut", "3 are too many", "- a b", "a [b], {c} & *d", "a 'b' \"c\"", strings.Repeat("a long line ", 40) + "ends",
	} {
		f.Add("require-labels", "check-team", message)
	}
	for _, name := range []string{"true", "y", "", "1-2", "2026-01-02", "-a", "a-", "a- b", "a-b:", "A-b", "shop/a-b", strings.Repeat("a-", 64), strings.Repeat("a-", 65)} {
		f.Add(name, name, "a message")
	}
	f.Fuzz(func(t *testing.T, policy, rule, message string) {
		if written, encoded := writtenAndEncoded(blockingMessages{policy: {rule: message}}); written != encoded {
			t.Errorf("got %q, want %q", written, encoded)
		}
	})
}

func TestBlockingMessagesAreInTheEncodersOrder(t *testing.T) {
	b := blockingMessages{}
	for _, stem := range []string{"check-", "check-a", "check-a-", "autogen-check-"} {
		for _, n := range []int{0, 1, 2, 9, 10, 11, 20, 100, 101} {
			b[fmt.Sprint(stem, n)] = map[string]string{"rule-10": "a b", "rule-9": "a b", "rule-a": "a b", "rule-9-b": "a b"}
			b[fmt.Sprint(stem, n, "-again")] = map[string]string{"a-rule": "a b"}
		}
	}
	if written, encoded := writtenAndEncoded(b); !b.ordinary() || written != encoded {
		t.Errorf("got\n%s\nwant\n%s", written, encoded)
	}
}
