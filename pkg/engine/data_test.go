package engine_test

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

func TestAQueryCountsOnlyWhatItsResultAdds(t *testing.T) {
	const textBytes = 100_000
	data, err := engine.ParseData([]byte(`[{"name": "a", "text": "` + strings.Repeat("a", textBytes) + `"}]`))
	if err != nil {
		t.Fatal(err)
	}
	for query, addsText := range map[string]bool{
		"[].text":                                 false,
		"[].to_upper(text)":                       true,
		"[?contains(to_upper(text), 'A')].name":   false,
		"length([?contains(to_string(@), 'aa')])": false,
	} {
		_, bytes, err := data.QueryWithSize(query)
		if err != nil || (bytes >= textBytes) != addsText {
			t.Errorf("%s: got %d bytes and the error %v, want the text counted to be %t", query, bytes, err, addsText)
		}
	}
}
