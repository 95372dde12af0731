package scope

import "sluice.dev/sluice/pkg/engine/internal/value"

// Exposure gathers what a rule computes while it has a Secret within reach, so
// that a message which quotes any of it can be told.
type Exposure struct {
	// Active says that there is such a Secret. Until then nothing is gathered.
	Active bool
	// Loaded says that the rule has read one into a variable.
	Loaded bool
	Noted  []Noted
}

// Noted is a value that may end up in a message.
type Noted struct {
	// Variable is the text of the {{ }} that gave the value, if one did.
	Variable string
	Value    value.Value
}

// Load says that the rule has read a Secret, or data that was made from one.
func (e *Exposure) Load() { e.Active, e.Loaded = true, true }

// Note gathers what a {{ }} resolved to.
func (e *Exposure) Note(variable string, v value.Value) {
	if e.Active {
		e.Noted = append(e.Noted, Noted{variable, v})
	}
}

// NoteText gathers text that was computed from the objects in another way.
func (e *Exposure) NoteText(text string) { e.Note("", value.String(text)) }
