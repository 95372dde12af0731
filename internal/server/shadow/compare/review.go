package compare

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/pkg/engine"
)

// verdictDelays are the times after a review at which its object is looked for.
// The last is the default timeout of a webhook, and a little more.
var verdictDelays = []time.Duration{500 * time.Millisecond, 3 * time.Second, 12 * time.Second}

// denialLead is how much sooner than Sluice's review Kyverno's denial of the same request may be seen.
const denialLead = 2 * time.Second

// requestKey is the same for the reviews of one request by several webhooks.
type requestKey struct {
	instance
	operation  admissionv1.Operation
	oldVersion string
	dryRun     bool
	change     string
	content    [sha256.Size]byte
}

// outcome is what Sluice made of one rule.
type outcome struct{ violated, blocks, reportable bool }

// stage says what a pending review waits for.
type stage uint8

const (
	// awaitingVerdict means that Kyverno's verdict is not known yet.
	awaitingVerdict stage = iota
	// awaitingReport means that the verdicts have been compared, and the reports have not.
	awaitingReport
	// claimingDenials means that the verdict has been compared with one of Kyverno's denials. The review
	// stays pending only to claim later ones, since each attempt and each policy has its own Event.
	claimingDenials
)

// review is Sluice's verdict on a request, which waits to be compared with Kyverno's.
type review struct {
	key    requestKey
	object engine.Ref
	at     time.Time
	// asked holds the policies of each webhook that was called.
	asked    []*engine.Set
	outcomes map[ruleKey]outcome
	// unread says why the object is not read back, if it is not.
	unread Reason

	denials []*denial
	due     time.Time
	stage   stage
	// stored is the digest of the object as it was first read.
	stored [sha256.Size]byte
}

func (c *Comparer) newReview(request *engine.Request, response *engine.Response) *review {
	attributes, object := request.Attributes(), request.Ref()
	r := &review{
		key: requestKey{
			instance:   instance{keyOfObject(object), object.UID},
			operation:  admissionv1.Operation(strings.Clone(string(attributes.Operation))),
			oldVersion: strings.Clone(request.OldResourceVersion()),
			dryRun:     attributes.DryRun,
		},
		object: object, at: time.Now(), asked: []*engine.Set{response.Asked}, outcomes: map[ruleKey]outcome{},
	}
	r.due = r.at.Add(verdictDelays[0])
	for i := range response.Results {
		result := &response.Results[i]
		o := r.outcomes[keyOf(result.Rule)]
		o.violated = o.violated || result.Status == engine.Fail || result.Status == engine.Error
		o.blocks = o.blocks || result.Blocks
		o.reportable = o.reportable || result.Rule.Validates() && !result.LeftOut()
		r.outcomes[keyOf(result.Rule)] = o
	}

	sample := c.sampleAllowed
	if response.Denied() {
		sample = c.sampleDenied
	}
	switch {
	case attributes.DryRun || !request.Stored():
		r.unread = NoTrace
	case !sample.Allow():
		r.unread = TooMany
	case attributes.Operation == admissionv1.Update:
		r.key.change, r.key.content = request.Change(), digest(request.Object())
		if r.key.change == "" {
			r.unread = NoTrace
		}
	}
	return r
}

// digest covers the parts of an object that the API server stores as they were
// sent, and that controllers seldom change.
func digest(object *unstructured.Unstructured) [sha256.Size]byte {
	if object == nil {
		return [sha256.Size]byte{}
	}
	fields := maps.Clone(object.Object)
	delete(fields, "status")
	fields["metadata"] = []map[string]string{object.GetLabels(), object.GetAnnotations()}
	text, _ := json.Marshal(fields) // It was decoded from JSON.
	return sha256.Sum256(text)
}

// isPartOfSame reports whether other is another webhook's review of the same request.
func (r *review) isPartOfSame(other *review) bool { return !slices.Contains(r.asked, other.asked[0]) }

func (r *review) merge(other *review) {
	r.asked = append(r.asked, other.asked...)
	maps.Copy(r.outcomes, other.outcomes)
	if other.unread == "" {
		r.unread = ""
	}
}

// program returns a policy that the request was judged by, or nil.
func (r *review) program(key engine.Key) *engine.Program {
	for _, set := range r.asked {
		if program := set.Program(key); program != nil {
			return program
		}
	}
	return nil
}

// take attaches a denial of the review's object, and reports whether it may be of this request.
func (r *review) take(d *denial) bool {
	otherObject := d.object.UID != "" && r.object.UID != "" && d.object.UID != r.object.UID
	if r.stage == awaitingReport || otherObject || d.at.Before(r.at.Add(-denialLead)) || r.program(d.rule.policy) == nil {
		return false
	}
	if r.stage == awaitingVerdict && !slices.Contains(r.denials, d) {
		r.denials = append(r.denials, d)
		r.due = time.Time{}
	}
	return true
}

// postpone makes the review due at the next of the delays, and reports whether there is one.
func (r *review) postpone(delays []time.Duration) bool {
	for _, delay := range delays {
		if r.due = r.at.Add(delay); time.Now().Before(r.due) {
			return true
		}
	}
	return false
}

// fate is what the stored object shows of a request.
type fate uint8

const (
	// unknown means that the object was not read.
	unknown fate = iota
	unreadable
	// absent means that the write is not stored, or not any more.
	absent
	// overwritten means that a later write hides whether this one was stored.
	overwritten
	stored
)

// advance takes a review that is due one step further, and reports whether it is finished.
func (s *session) advance(ctx context.Context, r *review) (finished bool) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if r.stage == awaitingReport {
		return s.compareReport(ctx, r)
	}
	if r.stage == claimingDenials {
		return !r.postpone(verdictDelays)
	}
	found := unknown
	// A denial is rare enough to be worth a read, even of a request that was not sampled.
	if r.unread == "" || r.unread == TooMany && len(r.denials) > 0 {
		found = s.fateOf(ctx, r)
	}
	if found != stored && len(r.denials) == 0 && r.postpone(verdictDelays) {
		return false
	}
	s.conclude(r, found)
	bothAdmitted := found == stored && len(r.blocking()) == 0
	switch {
	case bothAdmitted && r.key.operation == admissionv1.Create && r.postpone(reportDelays):
		r.stage = awaitingReport
	case len(r.denials) > 0 && r.postpone(verdictDelays):
		r.stage = claimingDenials
	default:
		return true
	}
	return false
}

func (s *session) fateOf(ctx context.Context, r *review) fate {
	ref := r.object
	ref.Subresource = ""
	object, err := s.Cluster.Get(ctx, ref)
	if err != nil && !apierrors.IsNotFound(err) {
		return unreadable
	}
	exists := err == nil && object.GetUID() == r.object.UID
	switch r.key.operation {
	case admissionv1.Create:
		if exists {
			r.stored = digest(object)
			return stored
		}
		return absent
	case admissionv1.Delete:
		if exists && object.GetDeletionTimestamp() == nil {
			return absent
		}
		return stored
	}
	switch {
	case !exists:
		return overwritten
	case object.GetResourceVersion() == r.key.oldVersion || engine.LacksChange(object, r.key.change):
		return absent
	case digest(object) == r.key.content:
		return stored
	default:
		return overwritten
	}
}

// blocking returns the rules by which Sluice would deny the request.
func (r *review) blocking() (rules []ruleKey) {
	for rule, o := range r.outcomes {
		if o.blocks {
			rules = append(rules, rule)
		}
	}
	return rules
}

// blamed returns the rules by which Kyverno denied a request that Sluice would admit. Kyverno
// calls the violations of audited rules blocked too, so those that Sluice found as well
// are only blamed if there is no other, and their policy can deny.
func (r *review) blamed() sets.Set[ruleKey] {
	missed, shared := sets.New[ruleKey](), sets.New[ruleKey]()
	for _, d := range r.denials {
		if !r.outcomes[d.rule].violated {
			missed.Insert(d.rule)
		} else if d.enforced {
			shared.Insert(d.rule)
		}
	}
	if len(missed) > 0 {
		return missed
	}
	return shared
}

// conclude compares the verdicts, or counts why it cannot.
func (s *session) conclude(r *review, found fate) {
	record, blocking := &s.unsaved.Record, r.blocking()
	// Each attempt to create an object has a UID of its own.
	sameAttempt := r.key.operation == admissionv1.Create && slices.ContainsFunc(r.denials, func(d *denial) bool { return d.object.UID != "" })
	switch {
	case len(r.denials) > 0 && len(blocking) > 0 && (found != stored || r.key.operation != admissionv1.Create):
		// Both deny it. If the change is stored all the same, another request has made it.
		record.Requests++
	case found == stored:
		record.Requests++
		for _, rule := range blocking {
			record.disagree(rule, SluiceDenies, r.object, r.at)
		}
	case len(r.denials) > 0 && (found == absent || sameAttempt):
		record.Requests++
		for rule := range r.blamed() {
			record.disagree(rule, KyvernoDenies, r.object, r.at)
		}
	case r.unread != "":
		record.skip(r.unread, 1)
	case found == unreadable:
		record.skip(Unreadable, 1)
	case found == overwritten:
		record.skip(ChangedAgain, 1)
	default:
		record.skip(NotStored, 1)
	}
}
