package v1

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// handedBackMessage is the message of a trigger that was skipped because Kyverno has its
// work. Stored objects are recognized by this text, so it must not change.
const handedBackMessage = "left to Kyverno, which has the same work in its queue"

// statePrecedence lists the states from the weakest to the strongest. A request
// is in the strongest state that any of its triggers is in.
var statePrecedence = []State{Skipped, Completed, Pending, Failed}

// TriggerStatus returns the status of the trigger at an index of spec.triggers.
// It is Pending if none is stored.
func (r *UpdateRequest) TriggerStatus(index int) TriggerStatus {
	var status TriggerStatus
	if index < len(r.Status.Triggers) {
		status = r.Status.Triggers[index]
	}
	status.State = cmp.Or(status.State, Pending)
	return status
}

// Summarize sets State, Message and Done from Triggers, which must have an entry for every trigger.
func (s *UpdateRequestStatus) Summarize() {
	s.State, s.Message = "", ""
	done := 0
	for _, trigger := range s.Triggers {
		if trigger.State.Final() {
			done++
		}
		if slices.Index(statePrecedence, trigger.State) > slices.Index(statePrecedence, s.State) {
			s.State, s.Message = trigger.State, trigger.Message
		}
	}
	s.Done = fmt.Sprintf("%d/%d", done, len(s.Triggers))
}

// FinishedLabels returns the labels to add to a request that ran out of work at a given time.
func FinishedLabels(at time.Time) map[string]string {
	return map[string]string{LabelFinishedAt: strconv.FormatInt(at.Unix(), 10)}
}

// HasSecret reports whether a Secret holds a part of any trigger's request. That
// Secret has the UpdateRequest's name, and is deleted once the work is finished.
func (s *UpdateRequestSpec) HasSecret() bool {
	return slices.ContainsFunc(s.Triggers, func(t Trigger) bool { return t.Request.SecretKey != "" })
}

// HandBack skips the trigger, because Kyverno has the same work in its queue.
func (s *TriggerStatus) HandBack() {
	s.State, s.Message, s.Progress = Skipped, handedBackMessage, nil
}

// HandedBack reports whether the trigger was left to Kyverno. Such a trigger is no
// sign that Sluice has done the work, or will.
func (s *TriggerStatus) HandedBack() bool { return s.Message == handedBackMessage }
