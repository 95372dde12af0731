package model

// Warning is something that a policy's author should know, and that is no fault.
type Warning struct {
	// Field is the path of the field that it is about, if it is about one.
	Field   string
	Message string
}

// String returns the message, after the field if there is one.
func (w Warning) String() string {
	if w.Field == "" {
		return w.Message
	}
	return w.Field + ": " + w.Message
}
