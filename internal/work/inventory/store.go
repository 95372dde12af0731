package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// partBytes bounds the entries of one Inventory object, so that it stays well
// under 256 KiB. It is part of how a revision is computed.
const partBytes = 128 << 10

// Inventory is all that is recorded for a key, with its parts joined.
type Inventory struct {
	// Spec lists every object. Its Count, Parts and Revision are the store's to set.
	Spec sluicev1.InventorySpec
	// Secrets holds what the rules' SecretKeys refer to.
	Secrets map[string][]byte

	name         string
	stored       *sluicev1.Inventory
	storedSecret *corev1.Secret
	incomplete   bool
}

func (inv *Inventory) recordsNothing() bool {
	return len(inv.Spec.Rules) == 0 && len(inv.Spec.Objects) == 0 && len(inv.Spec.Patches) == 0
}

// Store reads and writes inventories. Their content is always read live.
type Store struct {
	Client *records.Client
	// Cache, if set, spares LoadNew its read.
	Cache *Cache
}

func empty(key Key) *Inventory {
	return &Inventory{name: key.ObjectName(), Secrets: map[string][]byte{}}
}

// LoadNew is Load for a trigger that probably has no inventory yet, because it is new,
// or its policy is new or edited. It believes a cache that knows of none:
// an empty inventory deletes nothing, and Save never lets it replace a stored one.
func (s Store) LoadNew(ctx context.Context, key Key) (*Inventory, error) {
	if s.Cache != nil && s.Cache.lacks(key) {
		return empty(key), nil
	}
	return s.Load(ctx, key)
}

// Load returns a key's inventory, which is empty if none is stored.
func (s Store) Load(ctx context.Context, key Key) (*Inventory, error) {
	inv := empty(key)
	head, err := s.Client.Inventories.Get(ctx, inv.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return inv, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the inventory: %w", err)
	}
	inv.stored, inv.Spec = head, *head.Spec.DeepCopy()
	for n := 1; n <= int(head.Spec.Parts); n++ {
		part, err := s.Client.Inventories.Get(ctx, partName(inv.name, head.Spec.Revision, n), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			inv.incomplete = true // somebody deleted it, or has replaced the head since
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading the inventory: %w", err)
		}
		inv.Spec.Objects = append(inv.Spec.Objects, part.Spec.Objects...)
	}
	if slices.ContainsFunc(head.Spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Request.SecretKey != "" }) {
		secret, err := s.Client.GetSecret(ctx, inv.name)
		if err == nil {
			inv.storedSecret = secret
			maps.Copy(inv.Secrets, secret.Data)
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading the inventory's Secret: %w", err)
		}
	}
	return inv, nil
}

// Save replaces what Load read, in one step as far as Load can tell. It writes
// nothing if nothing differs, and removes an inventory that records nothing.
// If another writer came first, it fails and leaves what that one wrote.
func (s Store) Save(ctx context.Context, inv *Inventory) (err error) {
	if inv.recordsNothing() {
		err = s.remove(ctx, inv)
	} else {
		err = s.replace(ctx, inv)
	}
	if err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	return nil
}

func (s Store) replace(ctx context.Context, inv *Inventory) error {
	head := &sluicev1.Inventory{ObjectMeta: metav1.ObjectMeta{Name: inv.name}}
	if inv.stored != nil {
		head = &sluicev1.Inventory{ObjectMeta: inv.stored.ObjectMeta, Spec: inv.stored.Spec}
	}
	before := head.Spec
	own, parts, content := split(inv.Spec.Objects)
	head.Labels, head.Spec = records.Labels(inv.Spec.Policy, &inv.Spec.Trigger), inv.Spec
	head.Spec.Objects, head.Spec.Count, head.Spec.Parts = own, int32(len(inv.Spec.Objects)), int32(len(parts))
	switch {
	case len(parts) == 0:
		head.Spec.Revision = ""
	case strings.HasPrefix(before.Revision, content) && !inv.incomplete:
		head.Spec.Revision = before.Revision
	default:
		head.Spec.Revision = newRevision(content, head)
	}
	if len(head.Spec.Rules) == 0 {
		head.Spec.Rules = nil
	}
	if !reflect.DeepEqual(before, head.Spec) {
		if s.Cache != nil {
			s.Cache.expect(inv.name)
		}
		var err error
		if head, err = s.writeHead(ctx, head, parts, before.Revision); err != nil {
			return err
		}
	}
	return s.Client.ReplaceSecret(ctx, sluicev1.InventoryKind, head, inv.storedSecret, inv.Secrets)
}

func (s Store) remove(ctx context.Context, inv *Inventory) error {
	head := inv.stored
	if head == nil {
		return nil
	}
	var err error
	if before := head.Spec; before.Revision != "" || inv.storedSecret != nil {
		// Emptying the head proves that nobody else needs the rest. It keeps a
		// revision, so that a removal that is cut short looks for parts again.
		head = &sluicev1.Inventory{ObjectMeta: head.ObjectMeta, Spec: sluicev1.InventorySpec{
			Policy: before.Policy, Trigger: before.Trigger, DefinitionUID: before.DefinitionUID, Revision: newRevision("", head),
		}}
		if head, err = s.writeHead(ctx, head, nil, before.Revision); err == nil {
			err = s.Client.ReplaceSecret(ctx, sluicev1.InventoryKind, head, inv.storedSecret, nil)
		}
	}
	if err == nil {
		err = s.Client.Inventories.Delete(ctx, inv.name, ifUnchanged(head))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// DropStrays deletes the parts that a Save which was cut short has left. It needs
// the Cache, and makes no request unless that shows some. Nobody else may be
// creating the key's inventory meanwhile.
func (s Store) DropStrays(ctx context.Context, key Key) error {
	name := key.ObjectName()
	strays := s.Cache.strays(name)
	if len(strays) == 0 {
		return nil
	}
	switch head, err := s.Client.Inventories.Get(ctx, name, metav1.GetOptions{}); {
	case err == nil:
		// Parts that were made for this version of the head may be named by the next.
		maps.DeleteFunc(strays, func(revision string, _ sets.Empty) bool {
			return revision == head.Spec.Revision || strings.HasSuffix(revision, newRevision("", head))
		})
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("reading the inventory: %w", err)
	}
	if len(strays) == 0 {
		return nil
	}
	if err := s.deleteParts(ctx, sluicev1.LabelPartOf+"="+name, sets.List(strays)...); err != nil {
		return fmt.Errorf("deleting stray parts of the inventory: %w", err)
	}
	return nil
}

// newRevision is peculiar to the version of the head that it replaces, so a
// revision that has been given up never comes back.
func newRevision(content string, replaced *sluicev1.Inventory) string {
	return content + records.Hash(replaced.ResourceVersion)[:8]
}

// writeHead creates or updates a head. Parts come first and never change, so the
// head always names a whole list.
func (s Store) writeHead(ctx context.Context, head *sluicev1.Inventory, parts [][]Entry, storedRevision string) (_ *sluicev1.Inventory, err error) {
	ofHead, revision, stale := sluicev1.LabelPartOf+"="+head.Name, head.Spec.Revision, sets.New[string]()
	if revision != storedRevision {
		// Only parts from before the write are stale after it. Later ones are another writer's.
		found, err := s.Client.Inventories.List(ctx, metav1.ListOptions{LabelSelector: ofHead})
		if err != nil {
			return nil, err
		}
		for i := range found.Items {
			stale.Insert(found.Items[i].Labels[sluicev1.LabelRevision])
		}
		stale.Delete(revision)
		if err := s.createParts(ctx, head, parts); err != nil {
			return nil, err
		}
	}
	if head.ResourceVersion == "" {
		head, err = s.Client.Inventories.Create(ctx, head, metav1.CreateOptions{})
	} else {
		head, err = s.Client.Inventories.Update(ctx, head, metav1.UpdateOptions{})
	}
	switch {
	case err == nil && len(stale) > 0:
		err = s.deleteParts(ctx, ofHead, sets.List(stale)...)
	case apierrors.IsNotFound(err) && len(parts) > 0: // no later write of the head would find them
		err = errors.Join(err, s.deleteParts(ctx, ofHead, revision))
	}
	return head, err
}

func (s Store) deleteParts(ctx context.Context, ofHead string, revisions ...string) error {
	return s.Client.Inventories.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("%s,%s in (%s)", ofHead, sluicev1.LabelRevision, strings.Join(revisions, ",")),
	})
}

func ifUnchanged(object metav1.Object) metav1.DeleteOptions {
	uid, version := object.GetUID(), object.GetResourceVersion()
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &version}}
}

func (s Store) createParts(ctx context.Context, head *sluicev1.Inventory, parts [][]Entry) error {
	labels := maps.Clone(head.Labels)
	labels[sluicev1.LabelPartOf], labels[sluicev1.LabelRevision] = head.Name, head.Spec.Revision
	for i, entries := range parts {
		_, err := s.Client.Inventories.Create(ctx, &sluicev1.Inventory{
			ObjectMeta: metav1.ObjectMeta{Name: partName(head.Name, head.Spec.Revision, i+1), Labels: labels},
			Spec:       sluicev1.InventorySpec{Policy: head.Spec.Policy, Trigger: head.Spec.Trigger, Objects: entries},
		}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

func partName(name, revision string, n int) string { return fmt.Sprintf("%s-%s-%d", name, revision, n) }

// split divides entries among the head and further parts, and names the parts' content.
func split(entries []Entry) (own []Entry, parts [][]Entry, digest string) {
	var content []string
	start, size := 0, 0
	for i := range entries {
		encoded, _ := json.Marshal(&entries[i]) // strings and booleans always encode
		if size += len(encoded); size > partBytes && i > start {
			parts, start, size = append(parts, entries[start:i]), i, len(encoded)
		}
		if start > 0 {
			content = append(content, string(encoded))
		}
	}
	if start == 0 {
		return entries, nil, ""
	}
	return parts[0], append(parts[1:], entries[start:]), records.Hash(content...)[:16]
}
