package model

// Status is what a rule made of an object.
type Status uint8

// The statuses. None means that the rule has nothing to report.
const (
	None Status = iota
	Pass
	Fail
	Skip
	Error
)

// String returns "pass", "fail", "skip" or "error", or "" for None.
func (s Status) String() string { return [...]string{"", "pass", "fail", "skip", "error"}[s] }
