package certs

import (
	"crypto/x509"
	"slices"
	"testing"
	"time"
)

const day = 24 * time.Hour

var (
	epoch     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	hosts     = []string{"sluice.sluice.svc", "127.0.0.1", "::1"}
	lifetimes = Options{CAValidity: 90 * day, Validity: 30 * day}
)

// take takes a step, and passes the result through its stored form.
func take(t *testing.T, ring keyring, s step, hosts []string, at time.Duration) keyring {
	t.Helper()
	ring, err := ring.take(s, hosts, epoch.Add(at), lifetimes)
	if err != nil {
		t.Fatal(err)
	}
	data, err := ring.encode()
	if err != nil {
		t.Fatal(err)
	}
	return decodeKeyring(data)
}

func verify(serving, trusted keyring, host string, at time.Duration) error {
	roots := x509.NewCertPool()
	for _, ca := range trusted.cas {
		roots.AddCert(ca.cert)
	}
	_, err := serving.serving.cert.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: epoch.Add(at)})
	return err
}

func TestNext(t *testing.T) {
	fresh := take(t, keyring{}, bootstrap, hosts, 0)
	late := take(t, fresh, reissue, hosts, 59*day)
	added := take(t, late, addCA, hosts, 61*day)
	switched := take(t, added, switchCA, hosts, 62*day)
	for name, c := range map[string]struct {
		ring    keyring
		at      time.Duration
		settled bool
		host    string
		want    step
	}{
		"nothing stored":                {want: bootstrap},
		"new":                           {ring: fresh, settled: true, want: keep},
		"a name is missing":             {ring: fresh, host: "other.test", want: reissue},
		"an address is missing":         {ring: fresh, host: "10.0.0.1", want: reissue},
		"no serving certificate":        {ring: keyring{cas: fresh.cas}, want: reissue},
		"certificate of a stranger":     {ring: keyring{cas: fresh.cas, serving: switched.serving}, want: reissue},
		"certificate has over a third":  {ring: fresh, at: 19 * day, want: keep},
		"certificate has under a third": {ring: fresh, at: 21 * day, want: reissue},
		"certificate expired":           {ring: fresh, at: 70 * day, want: reissue},
		"CA has under a third":          {ring: late, at: 61 * day, want: addCA},
		"CA expired":                    {ring: late, at: 91 * day, want: bootstrap},
		"new CA just published":         {ring: added, at: 61 * day, want: keep},
		"new CA known everywhere":       {ring: added, at: 62 * day, settled: true, want: switchCA},
		"old CA expired before switch":  {ring: added, at: 91 * day, want: reissue},
		"just switched":                 {ring: switched, at: 62 * day, want: keep},
		"switched everywhere":           {ring: switched, at: 63 * day, settled: true, want: dropCA},
		"reissue would gain nothing":    {ring: take(t, added, reissue, hosts, 70*day), at: 89 * day, want: keep},
	} {
		wanted := hosts
		if c.host != "" {
			wanted = append(slices.Clone(hosts), c.host)
		}
		if got := c.ring.next(wanted, epoch.Add(c.at), c.settled); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// An API server or a replica may be one step behind, and no call may fail for it.
func TestRenewalFailsNoCall(t *testing.T) {
	ring, taken := take(t, keyring{}, bootstrap, hosts, 0), map[step]int{}
	for at := day; at < 200*day; at += day {
		s := ring.next(hosts, epoch.Add(at), true)
		taken[s]++
		after := take(t, ring, s, hosts, at)
		for _, pair := range [][2]keyring{{ring, after}, {after, ring}, {after, after}} {
			for _, host := range hosts {
				if err := verify(pair[0], pair[1], host, at); err != nil {
					t.Fatalf("day %d, %s: %v", at/day, s, err)
				}
			}
		}
		if ca := after.cas[after.issuer(epoch.Add(at))]; after.serving.cert.NotAfter.After(ca.cert.NotAfter) {
			t.Fatalf("day %d: the certificate outlives its CA", at/day)
		}
		ring = after
	}
	if taken[addCA] != 3 || taken[switchCA] != 3 || taken[dropCA] != 3 || taken[bootstrap] != 0 {
		t.Errorf("took %v, want three full renewals", taken)
	}
}

func TestReissueKeepsNamesAndIssuer(t *testing.T) {
	old := take(t, keyring{}, bootstrap, hosts, 0)
	ring := take(t, take(t, old, addCA, hosts, 80*day), reissue, []string{"other.test"}, 80*day)
	for _, host := range append([]string{"other.test"}, hosts...) {
		if err := verify(ring, old, host, 80*day); err != nil {
			t.Error(err)
		}
	}
	if got, want := ring.serving.cert.NotAfter, old.cas[0].cert.NotAfter; !got.Equal(want) {
		t.Errorf("expires %v, want with its CA, %v", got, want)
	}
}
