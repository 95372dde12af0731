package output

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// WriteJSON writes an indented value. It also escapes the controls that JSON allows in a string, such as U+009B.
func WriteJSON(out *bytes.Buffer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r != '\n' && isControl(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return nil
}
