package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster"
)

const (
	// ConfigMapName is the ConfigMap, in Sluice's namespace, that holds the state.
	ConfigMapName = "sluice-handover"
	// stateKey holds the state as JSON.
	stateKey = "state"
)

// ErrNoState means that no replica has started in the namespace, other than with --shadow.
var ErrNoState = errors.New("the ConfigMap " + ConfigMapName + " does not exist")

// Store reads and writes the state of one installation of Sluice.
type Store struct {
	configMaps coreclient.ConfigMapInterface
}

// NewStore returns the store of the Sluice in a namespace.
func NewStore(client kubernetes.Interface, namespace string) *Store {
	return &Store{configMaps: client.CoreV1().ConfigMaps(namespace)}
}

// Get returns the stored state, or ErrNoState.
func (s *Store) Get(ctx context.Context) (State, error) {
	stored, err := s.get(ctx)
	if err != nil {
		return State{}, err
	}
	return decode(stored)
}

// Informer returns an informer that watches only the state's ConfigMap.
func (s *Store) Informer() cache.SharedIndexInformer {
	return cluster.NewInformer(s.configMaps, &corev1.ConfigMap{}, func(options *metav1.ListOptions) {
		options.FieldSelector = "metadata.name=" + ConfigMapName
	})
}

// Create stores the first state. If there is one already, that stays.
func (s *Store) Create(ctx context.Context, state State) error {
	text, err := encode(state)
	if err != nil {
		return err
	}
	_, err = s.configMaps.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: ConfigMapName, Labels: map[string]string{managedByLabel: "sluice"}},
		Data:       map[string]string{stateKey: text},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the ConfigMap %s: %w", ConfigMapName, err)
	}
	return nil
}

// Update passes the stored state to change, and writes the result if it differs.
// After a conflict it starts again, so change must check the phase that it expects.
// An error of change is returned as it is, and nothing is written.
func (s *Store) Update(ctx context.Context, change func(*State) error) (State, error) {
	var state State
	err := backoff.RetryOnConflict(func() error {
		stored, err := s.get(ctx)
		if err != nil {
			return err
		}
		if state, err = decode(stored); err != nil {
			return err
		}
		if err := change(&state); err != nil {
			return err
		}
		text, err := encode(state)
		if err != nil || text == stored.Data[stateKey] {
			return err
		}
		stored.Data[stateKey] = text
		written, err := s.configMaps.Update(ctx, stored, metav1.UpdateOptions{})
		if err != nil {
			return fmt.Errorf("update the ConfigMap %s: %w", ConfigMapName, err)
		}
		state.ResourceVersion = written.ResourceVersion
		return nil
	})
	return state, err
}

func (s *Store) get(ctx context.Context) (*corev1.ConfigMap, error) {
	stored, err := s.configMaps.Get(ctx, ConfigMapName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, ErrNoState
	}
	if err != nil {
		return nil, fmt.Errorf("read the ConfigMap %s: %w", ConfigMapName, err)
	}
	return stored, nil
}

func encode(state State) (string, error) {
	if err := state.check(); err != nil {
		return "", err
	}
	text, err := json.MarshalIndent(state, "", "  ")
	return string(text), err
}

func decode(stored *corev1.ConfigMap) (State, error) {
	state := State{ResourceVersion: stored.ResourceVersion}
	err := json.Unmarshal([]byte(stored.Data[stateKey]), &state)
	if err == nil {
		err = state.check()
	}
	if err != nil {
		return State{}, fmt.Errorf("data.%s of the ConfigMap %s is damaged: %w", stateKey, ConfigMapName, err)
	}
	return state, nil
}
