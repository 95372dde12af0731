package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// ConfigMapName is the ConfigMap, in Sluice's namespace, that all replicas add to.
	ConfigMapName = "sluice-comparison"
	dataKey       = "comparison"
	// maxCountedEvents is several times as many as the replicas can still be holding.
	maxCountedEvents = 4 * maxDenials
)

// Stored is the content of the ConfigMap.
type Stored struct {
	Record Record `json:"record"`
	// Flags are some of the server's, by name. A server outside the cluster has no Deployment to show them.
	Flags map[string]string `json:"flags,omitempty"`
	// Events identify the latest of Kyverno's denials that are accounted for. Every
	// replica sees each denial, but only one may count it.
	Events []string `json:"events,omitempty"`
	// Overloaded is when a replica last dropped a review.
	Overloaded time.Time `json:"overloaded,omitzero"`
}

// Read returns what the replicas have stored, or nil if there is nothing.
func Read(ctx context.Context, configMaps coreclient.ConfigMapInterface) (*Stored, error) {
	configMap, err := configMaps.Get(ctx, ConfigMapName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the ConfigMap %s: %w", ConfigMapName, err)
	}
	stored := &Stored{}
	if err := json.Unmarshal([]byte(configMap.Data[dataKey]), stored); err != nil {
		return nil, fmt.Errorf("the ConfigMap %s is damaged, and can be deleted: %w", ConfigMapName, err)
	}
	return stored, nil
}

// unsaved is what a replica has found since it last wrote.
type unsaved struct {
	Record
	// claimed identify the denials of requests that this replica has reviewed.
	claimed []string
	// unclaimed are the denials of other requests, which another replica may have reviewed.
	unclaimed  []*denial
	overloaded time.Time
}

func (u *unsaved) empty() bool { return u.Record.empty() && len(u.claimed)+len(u.unclaimed) == 0 }

// save adds to the ConfigMap. After an error, a conflict included, the next call adds the same and more.
func (s *session) save(ctx context.Context) error {
	configMaps := s.Cluster.Typed().CoreV1().ConfigMaps(s.Namespace)
	configMap, err := configMaps.Get(ctx, ConfigMapName, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		configMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: ConfigMapName, Labels: map[string]string{"app.kubernetes.io/managed-by": "sluice"},
		}}
	} else if err != nil {
		return err
	}

	var stored Stored
	if err := json.Unmarshal([]byte(configMap.Data[dataKey]), &stored); err != nil || stored.Record.Since.Before(s.since) {
		stored = Stored{Record: Record{Since: time.Now().UTC().Truncate(time.Second), Disagreements: []Disagreement{}}}
		if stored.Record.Since.Before(s.since) { // Another machine's clock set it.
			stored.Record.Since = s.since
		}
	}
	stored.Flags = s.Flags
	stored.add(&s.unsaved)
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	configMap.Data = map[string]string{dataKey: string(text)}
	if missing {
		_, err = configMaps.Create(ctx, configMap, metav1.CreateOptions{})
	} else {
		_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	}
	if err == nil {
		s.unsaved, s.announced = unsaved{}, true
	}
	return err
}

func (s *Stored) add(u *unsaved) {
	s.Record.add(&u.Record)
	if u.overloaded.After(s.Overloaded) {
		s.Overloaded = u.overloaded
	}
	s.Events = append(s.Events, u.claimed...)

	counted := sets.New(s.Events...)
	byObject := map[instance][]*denial{}
	for _, d := range u.unclaimed {
		if !counted.Has(d.id) {
			s.Events = append(s.Events, d.id)
			object := instance{keyOfObject(d.object), d.object.UID}
			byObject[object] = append(byObject[object], d)
		}
	}
	for _, denials := range byObject {
		s.addUnreviewed(denials)
	}
	s.Events = s.Events[max(0, len(s.Events)-maxCountedEvents):]
}

// addUnreviewed counts the denials of one object that no replica has a review for.
func (s *Stored) addUnreviewed(denials []*denial) {
	switch {
	case denials[0].at.Sub(s.Overloaded) < denialLifetime:
		// The review may have been dropped, and is then counted already.
	case slices.ContainsFunc(denials, func(d *denial) bool { return d.mutating }):
		s.Record.skip(DeniedEarly, 1)
	default:
		// When Kyverno denies a request, it calls the violations of audited policies blocked too.
		for _, d := range denials {
			if d.enforced {
				s.Record.disagree(d.rule, SluiceExempts, d.object, d.at)
			}
		}
	}
}
