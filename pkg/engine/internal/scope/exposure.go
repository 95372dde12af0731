package scope

import "sluice.dev/sluice/pkg/engine/internal/value"

// Exposure records the values that a rule computes while it can read a Secret. The
// engine looks for them in the rule's messages afterwards, so that a message does
// not reveal Secret data.
type Exposure struct {
	// Active is set once the rule can read a Secret. Nothing is recorded before
	// that.
	Active bool
	// Loaded is set if the rule has loaded a Secret into a variable.
	Loaded bool
	Noted  []Noted
}

// Noted is a value that may end up in a message.
type Noted struct {
	// Variable is the text of the {{ }} that gave the value, if one did.
	Variable string
	Value    value.Value
}

// Load records that the rule has read a Secret, or data that was made from one.
func (e *Exposure) Load() { e.Active, e.Loaded = true, true }

// Note records the value of a {{ }} variable.
func (e *Exposure) Note(variable string, v value.Value) {
	if e.Active {
		e.Noted = append(e.Noted, Noted{variable, v})
	}
}

// NoteText records other text that was computed from the objects, such as the
// description of a pattern mismatch.
func (e *Exposure) NoteText(text string) { e.Note("", value.String(text)) }
