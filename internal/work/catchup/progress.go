package catchup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

const (
	// leaseName is the Lease whose annotation holds the record, as JSON.
	leaseName        = "sluice-catch-up"
	recordAnnotation = "sluice.dev/catch-up"

	// maxMissed entries take less than half of the 256 KiB that annotations may
	// have, even with the longest names.
	maxMissed = 100
	// keepMissed leaves time to notice an entry after a week's absence.
	keepMissed = 7 * 24 * time.Hour
)

// Progress says how far catching up has come, and what it had to leave.
type Progress struct {
	// Checkpoint is the time before which every trigger has been dealt with.
	Checkpoint time.Time `json:"checkpoint"`
	// Error is why the last scan failed, if it did.
	Error string `json:"error,omitempty"`
	// Missed has the newest first. Truncated says that older entries did not fit.
	Missed    []Missed `json:"missed,omitempty"`
	Truncated bool     `json:"truncated,omitempty"`
}

// Missed is a write for which a rule may have had work, and that cannot be caught up.
type Missed struct {
	Policy sluicev1.PolicyReference `json:"policy"`
	Rule   string                   `json:"rule"`
	// Trigger has no name if the entry stands for all objects of a kind, and is empty
	// if it stands for all kinds. Such an entry has an Operation only if it stands for deletions.
	Trigger   sluicev1.ObjectReference `json:"trigger"`
	Operation admissionv1.Operation    `json:"operation,omitempty"`
	Time      time.Time                `json:"time"`
	Reason    string                   `json:"reason"`
}

// addMissed adds what a scan has found, and returns the entries that are new.
func (p *Progress) addMissed(found []Missed) (added []Missed) {
	all := slices.Clone(p.Missed)
	for _, m := range found {
		i := slices.IndexFunc(all, func(other Missed) bool {
			return other.Policy.UID == m.Policy.UID && other.Rule == m.Rule && other.Trigger == m.Trigger && other.Operation == m.Operation
		})
		if i < 0 {
			added, all = append(added, m), append(all, m)
		} else {
			all[i].Time = later(m.Time, all[i].Time)
		}
	}
	slices.SortStableFunc(all, func(a, b Missed) int { return b.Time.Compare(a.Time) })
	p.Truncated = p.Truncated || len(all) > maxMissed
	p.Missed = slices.Clone(all[:min(len(all), maxMissed)])
	return added
}

// expireMissed drops the entries that are old, and those of policies that are gone.
func (p *Progress) expireMissed(now time.Time, exists func(sluicev1.PolicyReference) bool) {
	p.Missed = slices.DeleteFunc(slices.Clone(p.Missed), func(m Missed) bool { return now.Sub(m.Time) > keepMissed || !exists(m.Policy) })
	p.Truncated = p.Truncated && len(p.Missed) > 0
}

// record is what one leader leaves to the next.
type record struct {
	Progress
	Rules ruleAges `json:"rules,omitempty"`
}

// ReadProgress returns what the leader has recorded, or nil if none has yet.
func ReadProgress(ctx context.Context, leases coordinationclient.LeaseInterface) (*Progress, error) {
	text, err := readRecord(ctx, leases)
	if text == "" {
		return nil, err
	}
	stored, err := parseRecord(text)
	if err != nil {
		return nil, err
	}
	return &stored.Progress, nil
}

// readRecord returns the record as it is stored, or "" if there is none.
func readRecord(ctx context.Context, leases coordinationclient.LeaseInterface) (string, error) {
	lease, err := leases.Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the Lease %s: %w", leaseName, err)
	}
	return lease.Annotations[recordAnnotation], nil
}

func parseRecord(text string) (record, error) {
	var r record
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return record{}, fmt.Errorf("the annotation %s of the Lease %s is damaged: %w", recordAnnotation, leaseName, err)
	}
	return r, nil
}

func writeRecord(ctx context.Context, leases coordinationclient.LeaseInterface, r record) error {
	r.Rules = r.Rules.oldest(maxStoredRules)
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	lease := coordinationapply.Lease(leaseName, "").WithAnnotations(map[string]string{recordAnnotation: string(text)})
	if _, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "sluice", Force: true}); err != nil {
		return fmt.Errorf("writing the Lease %s: %w", leaseName, err)
	}
	return nil
}
