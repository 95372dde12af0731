package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/notify"
)

const (
	// configMapName and configMapKey locate the stored history. It is compressed, so
	// that a ConfigMap has room for some tens of thousands of rules.
	configMapName = "sluice-policy-history"
	configMapKey  = "history.json.gz"

	// saveDelay lets a burst of changes share a write. Nothing is lost meanwhile,
	// since the next leader reads them again.
	saveDelay = time.Second
	// positionInterval is how often the history is stored only for its positions. The
	// API server keeps changes for five minutes by default.
	positionInterval = time.Minute
)

// document is the stored form.
type document struct {
	Positions  map[string]position `json:"positions"`
	Policies   []*policy           `json:"policies"`
	Backfilled map[types.UID]int64 `json:"backfilled"`
}

// load reads the stored history, and reports whether it did before ctx ended.
func (h *History) load(ctx context.Context) bool {
	log := logr.FromContextOrDiscard(ctx)
	for failures := 0; ctx.Err() == nil; failures++ {
		stored, err := h.config.ConfigMaps.Get(ctx, configMapName, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			log.Error(err, "Cannot read the history of policies yet")
			notify.Pause(ctx, h.config.Backoff.Jittered(failures))
			continue
		}
		var d document
		if err == nil {
			d, err = decode(stored.BinaryData[configMapKey])
		}
		if err != nil && !apierrors.IsNotFound(err) {
			log.Error(err, "The history of policies cannot be read, and starts afresh", "configMap", configMapName)
		}
		h.start(d, err == nil)
		return true
	}
	return false
}

// start begins from a stored document, if one was found. Otherwise the policies
// that exist are taken to have had their backfills, since none may append twice.
func (h *History) start(d document, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started = time.Now()
	programs := h.atStart.All().Programs()
	h.atStart = nil
	if found {
		maps.Copy(h.positions, d.Positions)
		maps.Copy(h.backfilled, d.Backfilled)
		for _, p := range d.Policies {
			h.policies[p.Key] = p
		}
		return
	}
	for _, program := range programs {
		if backfillPatches(program) {
			h.backfilled[program.UID] = program.Generation
		}
	}
}

// keepStored writes the history when it has changed, until ctx ends.
func (h *History) keepStored(ctx context.Context) {
	ticker := time.NewTicker(positionInterval)
	defer ticker.Stop()
	var saved map[string]position
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-h.unsaved:
			notify.Pause(ctx, saveDelay)
		case <-ticker.C:
			if !h.movedFrom(saved) {
				continue
			}
		}
		positions, err := h.save(ctx)
		if err == nil {
			saved, failures = positions, 0
			continue
		}
		if failures == 0 && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot store the history of policies, and will keep trying", "configMap", configMapName)
		}
		notify.Pause(ctx, h.config.Backoff.Jittered(failures))
		failures++
		notify.Send(h.unsaved)
	}
}

// movedFrom reports whether a position has moved that the next leader would need.
func (h *History) movedFrom(saved map[string]position) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key := range h.policies {
		if h.positions[key.Kind] != saved[key.Kind] {
			return true
		}
	}
	return false
}

// save stores the history, and returns the positions in it.
func (h *History) save(ctx context.Context) (map[string]position, error) {
	h.mu.Lock()
	positions := maps.Clone(h.positions)
	data, err := encode(document{Positions: positions, Policies: slices.Collect(maps.Values(h.policies)), Backfilled: h.backfilled})
	h.mu.Unlock()
	if err != nil {
		return nil, err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: configMapName}, BinaryData: map[string][]byte{configMapKey: data}}
	_, err = h.config.ConfigMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = h.config.ConfigMaps.Create(ctx, configMap, metav1.CreateOptions{})
	}
	return positions, err
}

func encode(d document) ([]byte, error) {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	err := errors.Join(json.NewEncoder(writer).Encode(d), writer.Close())
	return data.Bytes(), err
}

func decode(data []byte) (document, error) {
	var d document
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return d, err
	}
	err = json.NewDecoder(reader).Decode(&d)
	return d, err
}
