package metrics

import (
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/pkg/engine"
)

// other stands for the kinds and namespaces beyond a limit. Neither can have this name.
const other = "_other"

// source is why rules were evaluated.
type source uint8

const (
	fromAdmission source = iota
	fromDryRun
	fromScan
	fromBackground
)

func (s source) String() string { return [...]string{"admission", "dry_run", "scan", "background"}[s] }

// subjectKey holds the labels that all results of one evaluation share. Without
// Kyverno's families it has only a source.
type subjectKey struct {
	source          source
	kind, namespace string
	operation       admissionv1.Operation
}

func requestKey(request *engine.Request) subjectKey {
	a := request.Attributes()
	key := subjectKey{fromAdmission, a.Kind.Kind, a.Namespace, a.Operation}
	if a.DryRun {
		key.source = fromDryRun
	}
	return key
}

// named reports whether a key names a kind or a namespace, and so counts towards the limits.
func (k subjectKey) named() bool { return k.kind != other && (k.kind != "" || k.namespace != "") }

// anonymous returns the key that stands in for k beyond a limit.
func (k subjectKey) anonymous() subjectKey { return subjectKey{k.source, other, other, k.operation} }

// subject caches the series that have been used with one subjectKey.
type subject struct {
	key subjectKey
	// mu guards rules.
	mu    sync.RWMutex
	rules map[*engine.Rule]*ruleCache
	// allowed and denied hold Kyverno's series of reviews, by webhook.
	allowed, denied [len(kyvernoWebhooks)]atomic.Pointer[series]
}

// subject finds or adds a subject. It keeps none of key's strings, which may point into a request's body.
func (m *Metrics) subject(key subjectKey) *subject {
	if !m.options.KyvernoNames {
		key = subjectKey{source: key.source}
	}
	if found, ok := m.subjects.Load(key); ok {
		return found.(*subject)
	}
	if key.named() && m.full() || !fitsLabel(key.kind) || !fitsLabel(key.namespace) {
		return m.subject(key.anonymous())
	}
	return m.addSubject(key)
}

func (m *Metrics) full() bool { return m.namedSubjects.Load() >= int64(m.options.MaxSubjects) }

// fitsLabel keeps a malformed review from breaking every later scrape.
func fitsLabel(name string) bool {
	return len(name) <= validation.DNS1123SubdomainMaxLength && utf8.ValidString(name)
}

func (m *Metrics) addSubject(key subjectKey) *subject {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.subjects.Load(key); !known && key.named() && m.full() {
		key = key.anonymous()
	}
	if key.kind == other {
		key = key.anonymous()
	}
	key = subjectKey{key.source, strings.Clone(key.kind), strings.Clone(key.namespace), admissionv1.Operation(strings.Clone(string(key.operation)))}
	found, known := m.subjects.LoadOrStore(key, &subject{key: key, rules: map[*engine.Rule]*ruleCache{}})
	if !known && key.named() {
		m.namedSubjects.Add(1)
	}
	return found.(*subject)
}
