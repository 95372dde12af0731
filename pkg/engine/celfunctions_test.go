package engine_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// asserting returns the inside of a spec whose one validation is expression.
func asserting(expression string) string {
	return vpolOnPods + fmt.Sprintf(`validations: [{expression: %q, message: "false"}]`, expression)
}

// verdictOf gives a policy's result for the Pod shop/cart, or why it does not compile.
func verdictOf(t *testing.T, e *engine.Engine, policy string) string {
	t.Helper()
	if _, err := e.Compile(object(t, policy)); err != nil {
		return "refused: " + err.Error()
	}
	return describe(validate(t, e, review{object: pod("nginx")}, policy).Results)
}

const holds = "pass: success"

func TestCELFunctions(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	for _, expression := range []string{
		`image('redis').registry() == 'index.docker.io' && image('redis').repository() == 'library/redis'`,
		`image('redis').tag() == 'latest' && image('redis').identifier() == 'latest' && image('redis').digest() == ''`,
		`image('docker.io/redis') == parseImageReference('index.docker.io/library/redis:latest') && image('a:1') != image('a:2')`,
		`image('team/api').repository() == 'team/api' && image('localhost:5000/api').repository() == 'api'`,
		`cel.bind(i, image('ghcr.io/a/b:1@` + digest + `'), i.containsDigest() && i.tag() == '' && i.identifier() == '` + digest + `')`,
		`object.spec.containers.map(c, dyn(image(c.image))).all(image, !image.containsDigest())`,
		`isImage('ghcr.io/a/b:1') && !isImage('') && !isImage('no image')`,

		`parseServiceAccount('system:serviceaccount:shop:till').Name == 'till'`,
		`user.parseServiceAccount('system:serviceaccount:shop:till').Namespace == 'shop'`,
		`['bob', 'system:serviceaccount:shop'].all(u, parseServiceAccount(u).Name + parseServiceAccount(u).Namespace == '')`,

		`json.unmarshal('{"a": [1, "b", null]}').a[0] / 2.0 == 0.5`,
		`json.unmarshal('{"c": 1, "a": 2, "d": 3, "b": 4}').map(k, k) == ['a', 'b', 'c', 'd']`,
		`json.unmarshal('{"a": {"b": {}}}').?a.?b.?c.orValue(7) == 7 && has(json.unmarshal('{"a": 1}').a)`,
		`json.unmarshal('{"a": 1}') == {'a': 1.0} && json.unmarshal('null') == null`,
		`json.unmarshal('{"a": 1, "b": 2}').transformList(k, v, k + string(v)) == ['a1', 'b2']`,
		`json.marshal(json.unmarshal('{"b": 1.5, "a": [2]}')) == '{"a":[2],"b":1.5}'`,
		`json.marshal(object.spec.containers) == '[{"image":"nginx","name":"app"}]'`,
		`type(yaml.parse('a: &n 1\nb: *n').b) == double`,

		`md5('a') == '0cc175b9c0f1b6a831c399e269772661' && hash.md5('a') == md5('a')`,
		`sha1('a') == '86f7e437faa5a7fce15d1ddcb9eaeaea377667b8' && hash.sha1('a') == sha1('a')`,
		`sha256('a') == 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb' && hash.sha256('a') == sha256('a')`,
		`gzip.decompress(gzip.compress('héllo')) == 'héllo' && gzip.compress('a') == gzip.compress('a')`,

		`math.round(1.25, 1) == 1.3 && math.round(-2.5, 0) == -3.0 && math.round(2.4) == 2.0`,
		`math.round(1250.0, -2) == 1300.0 && math.round(1.5, 400) == 1.5 && math.round(1.5, -400) == 0.0`,
		`time.now() > timestamp('2024-01-01T00:00:00Z')`,
		`time.truncate(timestamp('2024-03-03T10:47:09Z'), duration('15m')) == timestamp('2024-03-03T10:45:00Z')`,
		`time.toCron(timestamp('2024-03-03T11:07:09+02:00')) == '7 9 3 3 0'`,
		`random().matches('^[0-9a-z]{8}$') && random.random() != random.random()`,
		`random('id-[A-F]{4}').matches('^id-[A-F]{4}$') && random.random('x') == 'x'`,
		`listObjToMap([{'k': 'a'}, {'k': 'b'}], [{'v': 1}, {'v': 2}], 'k', 'v') == {'a': 1, 'b': 2}`,
		`transform.listObjToMap(object.spec.containers, object.spec.containers, 'name', 'image').app == 'nginx'`,
		`json.unmarshal('{') == 1 || true`,
	} {
		if got := verdictOf(t, newEngine(t), vpol(asserting(expression))); got != holds {
			t.Errorf("%s: %s", expression, got)
		}
	}
}

func TestCELFunctionFaults(t *testing.T) {
	for expression, want := range map[string]string{
		`image('no image').tag() == ''`:                        `image: bad image "no image"`,
		`json.unmarshal('{') == 1`:                             "error: json.unmarshal: ",
		`json.marshal({1: 2}) == ''`:                           "keys of an object must be strings",
		`json.marshal(resource) == ''`:                         "has no JSON form",
		`yaml.parse('a: [') == 1`:                              "error: yaml.parse: ",
		`gzip.decompress(b'not compressed') == ''`:             "gzip: invalid header",
		`x509.decode('text') == 1`:                             "the text holds no PEM block",
		`random('(') == ''`:                                    "missing closing )",
		`md5(dyn(1)) == ''`:                                    "no such overload",
		`listObjToMap([{'k': 'a'}], [], 'k', 'v') == {}`:       "have 1 and 0 items",
		`listObjToMap([{'k': 1}], [{'v': 1}], 'k', 'v') == {}`: "the key of item 0 must be a string",
		`listObjToMap([{'k': 'a'}], [1], 'k', 'v') == {}`:      `item 0 has no field "v"`,
	} {
		if got := verdictOf(t, newEngine(t), vpol(asserting(expression))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

func TestCELFunctionsAreBounded(t *testing.T) {
	packed := func(size int) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := w.Write(make([]byte, size))
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		return "gzip.decompress(base64.decode('" + base64.StdEncoding.EncodeToString(out.Bytes()) + "'))"
	}
	const overCost = "cost limit exceeded"
	sixMB := packed(6e6)
	aliases := "a: &a " + strings.Repeat("x", 20_000) + `\nb: [` + strings.Repeat("*a,", 600) + "]"
	for name, c := range map[string]struct{ spec, want string }{
		"a large text":       {asserting(sixMB + ` != ''`), holds},
		"a text too large":   {asserting(packed(11e6) + ` != '' || true`), "more than the limit of 10000000 bytes"},
		"two large texts":    {asserting(`[1, 2].all(i, ` + sixMB + ` != '')`), overCost},
		"aliases":            {asserting(`yaml.parse('` + aliases + `') != null || true`), "more than the limit of 10000000 bytes"},
		"a long random text": {asserting(`random('(` + strings.Repeat("x", 100) + `){1000}') != ''`), "beyond the limit"},
		"many random texts":  {asserting(`lists.range(1000).all(i, random('(` + strings.Repeat("x", 50) + `){1000}') != '')`), overCost},
		"many codecs":        {asserting(`lists.range(6000).all(i, gzip.decompress(b'') != '' || true)`), overCost},
		"many reads":         {asserting(`lists.range(30000).all(i, resource.Get('v1', 'pods', 'shop', 'a') == null)`), overCost},
		"a read a namespace": {asserting(`lists.range(10000).all(i, resource.Get('v1', 'pods', string(i), 'a') == null)`), holds},
		"variables add up": {fmt.Sprintf(`variables: [{name: a, expression: %[1]q}, {name: b, expression: %[1]q}, {name: c, expression: %[1]q}], `, sixMB) +
			asserting(`variables.a != '' && variables.b != '' && variables.c != ''`), "the rule computes more than the limit"},
	} {
		if got := verdictOf(t, newEngine(t), vpol(c.spec)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s, want %s", name, got, c.want)
		}
	}
}

func TestCELDecodesCertificates(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(7), Subject: pkix.Name{CommonName: "till"}, DNSNames: []string{"till.shop"},
		NotAfter: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		t.Fatal(err)
	}
	expression := fmt.Sprintf(`cel.bind(c, x509.decode(%q), c.Issuer.CommonName == 'till' && c.Subject == c.Issuer && c.DNSNames == ['till.shop'] &&
		!c.IsCA && c.SerialNumber == 7 && c.NotAfter == '2030-01-02T00:00:00Z' && c.PublicKey.N == '%s' && c.PublicKey.E == 65537)`,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key.N)
	if got := verdictOf(t, newEngine(t), vpol(asserting(expression))); got != holds {
		t.Error(got)
	}
}
