package certs

import (
	"crypto/x509"
	"testing"
	"time"
)

// issued returns a ring's material, as if another tool had written it.
func issued(t *testing.T, ring keyring, withCA bool) *material {
	t.Helper()
	data, err := ring.encode()
	if err != nil {
		t.Fatal(err)
	}
	if !withCA {
		delete(data, caCertKey)
	}
	m, err := parseMaterial(data["tls.crt"], data["tls.key"], data[caCertKey], true)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Two replicas get a certificate of another CA, and the API server sees each
// bundle two seconds late. Times are in seconds.
func TestAnAbruptChangeOfCAFailsNoCall(t *testing.T) {
	const never = 1000
	for name, test := range map[string]struct {
		arrives [2]int
		// The first replica leads until handOver, and nobody before elected.
		elected, handOver int
		// The second replica restarts on getting the certificate.
		restarts, withoutCA bool
	}{
		"at the leader first":           {arrives: [2]int{5, 40}, handOver: never},
		"at the leader last":            {arrives: [2]int{40, 5}, handOver: never},
		"with no leader for long":       {arrives: [2]int{5, 5}, elected: 150, handOver: never},
		"the next leader is behind":     {arrives: [2]int{5, 40}, handOver: 20},
		"the next leader has just come": {arrives: [2]int{40, 5}, handOver: 5, restarts: true},
		"with no CA bundle":             {arrives: [2]int{5, 40}, handOver: never, withoutCA: true},
	} {
		old := issued(t, take(t, keyring{}, bootstrap, hosts, 0), !test.withoutCA)
		next := issued(t, take(t, keyring{}, bootstrap, hosts, time.Second), !test.withoutCA)
		var replicas [2]handover
		for i := range replicas {
			replicas[i] = handover{settle: 5 * time.Second, overlap: time.Minute, offered: old}
		}
		stored, storedAt, history := old.cas, epoch, []authorities{old.cas, old.cas}
		for second := range 300 {
			now := epoch.Add(day + time.Duration(second)*time.Second)
			for i := range replicas {
				h := &replicas[i]
				restarted := i == 1 && test.restarts && second >= test.arrives[i]
				if second == test.arrives[i] {
					if h.offered = next; restarted {
						h.serving = nil
					}
				}
				h.registered, h.registeredAt = []authorities{stored}, storedAt
				bundle := h.advance(now)
				if leads := (i == 0) == (second < test.handOver); leads && second >= test.elected && !bundle.equal(stored) {
					stored, storedAt = bundle, now
				}
				if unready := restarted && second < test.arrives[i]+2; !unready && !h.serving.trustedBy(history[second], now) {
					t.Fatalf("%s: a call to replica %d fails at second %d", name, i, second)
				}
			}
			history = append(history, stored)
		}
		if replicas[0].serving != next || replicas[1].serving != next || !stored.equal(next.cas) {
			t.Errorf("%s: the old certificate or CA is still in use", name)
		}
	}
}

func TestNoWaitForACertificateThatIsNoWorse(t *testing.T) {
	ring := take(t, keyring{}, bootstrap, hosts, 0)
	old, stranger := issued(t, ring, true), issued(t, take(t, keyring{}, bootstrap, hosts, 20*day), true)
	for name, test := range map[string]struct {
		offered    *material
		registered []authorities
		at         time.Duration
	}{
		"it has the same CA":      {issued(t, take(t, ring, reissue, hosts, day), true), []authorities{old.cas}, 21 * day},
		"nothing is registered":   {stranger, nil, 21 * day},
		"the old one has expired": {stranger, []authorities{old.cas}, 31 * day},
	} {
		h := handover{settle: time.Second, serving: old, offered: test.offered, registered: test.registered}
		if h.advance(epoch.Add(test.at)); h.serving != test.offered {
			t.Errorf("it waits, although %s", name)
		}
	}
}

func TestExpiryIsTheCAsIfThatIsEarlier(t *testing.T) {
	ring := take(t, keyring{}, bootstrap, hosts, 0)
	if got := issued(t, ring, true).expiry(); !got.Equal(epoch.Add(30 * day)) {
		t.Errorf("got %v, want the certificate's expiry", got)
	}
	outliving, err := sign(&x509.Certificate{NotBefore: epoch, NotAfter: epoch.Add(100 * day)}, &ring.cas[0])
	if err != nil {
		t.Fatal(err)
	}
	ring.serving = &outliving
	if got := issued(t, ring, true).expiry(); !got.Equal(epoch.Add(90 * day)) {
		t.Errorf("got %v, want the CA's expiry", got)
	}
}
