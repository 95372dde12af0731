package jmespath

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func TestStandardFunctions(t *testing.T) {
	check(t, `
		[avg(n), avg(~[]~), abs(big), length('né')] => [2, null, 9007199254740993, 2]
		avg(['a']) => error: invalid type for item 0
		contains(o.list, ~{"a": 1}~) => true
		merge({a: 'x', b: 'x'}, {b: 'y'}, {c: 'z'}) => {"a": "x", "b": "y", "c": "z"}
		merge(o, n) => error: Invalid type for argument 2: array, expected: object
		[sort_by(n, &multiply(@, ~-1~)), n] => [[4, 3, 2, 1, 0], [0, 1, 2, 3, 4]]
		[to_number('1e3'), to_number('NaN'), to_number('1Gi')] => [1000, null, null]
		to_string({b: '<', a: ~1000000~}) => "{\"a\":1000000,\"b\":\"\\u003c\"}"`)
}

func TestTextFunctions(t *testing.T) {
	check(t, `
		[compare('a', 'b'), compare('a', 'a'), equal_fold('É', 'é')] => [-1, 0, true]
		[to_upper('é'), to_lower('É'), trim('-_a-b_', '_-'), trim_prefix('aab', 'a')] => ["É", "é", "a-b", "ab"]
		[replace('aaa', 'a', 'b', ~2~), replace('aaa', 'a', 'b', ~-1~), replace_all('aba', 'a', '')] => ["bba", "bbb", "b"]
		[split('', ','), split('a,,b', ','), split('né', '')] => [[""], ["a", "", "b"], ["n", "é"]]
		[truncate('éée', ~2~), truncate('a', ~1e30~), truncate('a', ~-1~)] => ["éé", "a", ""]
		[path_canonicalize('/a//b/../c/'), path_canonicalize('')] => ["/a/c", ""]
		[to_boolean('TRUE'), to_boolean('false')] => [true, false]
		to_boolean('yes') => error: 'true' or 'false'
		to_boolean(~true~) => error: Invalid type`)
}

func TestPatternFunctions(t *testing.T) {
	check(t, `
		[regex_match('b', 'abc'), regex_match('^80$', ~80~), regex_match(o.str, 'y')] => [true, true, false]
		regex_match('(', 'a') => error: missing closing )
		regex_replace_all('(?P<n>a)(b)', 'abab', '${2}${n}$1x') => "baba"
		regex_replace_all_literal('1', ~212~, '$0$$') => "2$0$$2"
		[pattern_match('a*', 'a/b'), pattern_match('8?', ~80~), pattern_match('a|b', 'a')] => [true, true, false]
		[semver_compare('1.2.3', '>=1.0.0 <2.0.0'), semver_compare('3.1.0', '1.x || 3.1.x')] => [true, true]
		[semver_compare('v1.2.3', '1.2.3'), semver_compare('1.29', '1.29.0')] => [true, true]
		semver_compare('latest', '<3.0.0') => error: not a version
		semver_compare('', '<3.0.0') => error: not a version
		semver_compare('1.2.3.4', '<3.0.0') => error: not a version
		semver_compare('1.2.3', '2.0.0 || || 1.0.0') => error: no version
		semver_compare('1.2.3', 'soon') => error: semver_compare
		random('') => error: no pattern
		random('[^\x00-\x{10FFFF}]') => error: matches nothing
		random('((((((((a+b)+c)+d)+e)+f)+g)+h)+i){9}') => error: limit`)
}

func TestDataFunctions(t *testing.T) {
	check(t, `
		[lookup(o, 'str'), lookup(o, 'gone'), lookup(n, ~1~), lookup(n, ~-1~), lookup(n, ~5~)] => ["x", null, 1, null, null]
		lookup(n, ~0.5~) => error: whole number
		lookup(o, ~0~) => error: must be a string
		items({b: 'y', a: 'x'}, 'k', 'v') => [{"k": "a", "v": "x"}, {"k": "b", "v": "y"}]
		items(['x'], 'k', 'v') => [{"k": 0, "v": "x"}]
		object_from_lists(~["a", 1, "a", true]~, n[:3]) => {"a": 2, "1": 1, "true": null}
		object_from_lists([n], n) => error: invalid type for key 0
		[label_match(~{}~, o), label_match({str: 'x'}, o), label_match({str: '*'}, o)] => [true, true, false]
		image_normalize('nginx') => "docker.io/nginx:latest"
		image_normalize('a b') => error: bad image
		map(&is_external_url(@), ['http://127.0.0.1:80', 'http://10.0.0.1', 'http://[fd00::1]/', 'http://[::ffff:10.0.0.1]']) => [false, false, false, false]
		map(&is_external_url(@), ['http://169.254.0.1', 'http://[fe80::1]', 'http://0.0.0.0', 'http://[::]']) => [false, false, false, false]
		map(&is_external_url(@), ['https://192.0.2.1', 'http://[2001:db8::1]']) => [true, true]
		is_external_url('/path') => error: no host`)
}

func TestEncodingFunctions(t *testing.T) {
	check(t, `
		[base64_encode('a'), base64_decode('YQ==')] => ["YQ==", "a"]
		base64_decode('YQ') => error: illegal base64
		md5('abc') => "900150983cd24fb0d6963f7d28e17f72"
		sha1('abc') => "a9993e364706816aba3e25717850c26c9cd0d89d"
		sha256('abc') => "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
		parse_json('{"a": [1]}').a => [1]
		parse_json('{') => error: invalid JSON
		[parse_yaml('{a: &x yes, b: *x}'), parse_yaml('')] => [{"a": true, "b": true}, null]
		parse_yaml('[') => error: yaml
		x509_decode('x') => error: no PEM block`)
}

func TestArithmetic(t *testing.T) {
	check(t, `
		[add(~1~, ~0.5~), add(big, ~2~), add('1Gi', '512Mi'), add('1h', '30m0s')] => [1.5, 9007199254740995, "1536Mi", "1h30m0s"]
		[add(~1024~, '1Ki'), add('1h', ~1.5~), add('1', '2')] => ["2Ki", "1h0m1.5s", "3"]
		add('1h', '30m') => error: Types mismatch
		add('many', ~1~) => error: an operand must be
		add('1e-999999999', '1') => error: an operand must be
		[subtract(~1~, ~3~), subtract('1', '250m'), subtract('1h', '2h')] => [-2, "750m", "-1h0m0s"]
		subtract('1', ~1~) => error: Types mismatch
		[multiply(~3~, ~4~), multiply('1Gi', ~0.5~), multiply(~2~, '250m'), multiply('1h', ~1.5~)] => [12, "512Mi", "500m", "1h30m0s"]
		multiply('1', '2') => error: Types mismatch
		multiply(~1e308~, ~10~) => error: out of range
		multiply('1h', ~1e12~) => error: out of range
		[divide(~1~, ~4~), divide('300m', '100m'), divide('1h', '30m0s')] => [0.25, 3, 2]
		[divide('10', ~4~), divide('1Gi', ~2~), divide('500m', ~3~), divide('1h', ~8~)] => ["2500m", "512Mi", "166m", "7m30s"]
		[divide('1', ~3~), divide('1G', ~3~), divide('1Ki', ~2048~)] => ["333m", "333333333333m", "500m"]
		multiply('100m', divide(~1~, ~3~)) => "33333333n"
		multiply('1E', ~1000~) => error: out of range
		add('Gi', '1Gi') => error: must be a number
		sum(['plenty']) => error: must be a number
		divide(~1~, '1') => error: Types mismatch
		divide(~1~, ~0~) => error: Zero divisor passed
		divide('1Gi', '0') => error: Zero divisor passed
		[modulo(~-7~, ~2~), modulo('5Ki', '2Ki'), modulo('1h', '25m0s')] => [-1, "1Ki", "10m0s"]
		modulo(~1.5~, ~1~) => error: whole
		modulo('500m', '1') => error: whole
		modulo(~1~, ~0~) => error: Zero divisor passed
		[sum(n), sum(['1Gi', '1Gi', '512Mi']), sum(['1h'])] => [10, "2560Mi", "1h"]
		sum(~[]~) => error: at least one
		[round(~-2.5~, ~0~), round(~1.256~, ~2~), round(~1.5~, ~400~), round(~0~, ~400~)] => [-3, 1.26, 1.5, 0]
		round(~1~, ~-1~) => error: places`)
}

func TestTimeFunctions(t *testing.T) {
	check(t, strings.NewReplacer("T1", "'2024-03-03T09:05:30+02:00'", "T2", "'2024-03-03T08:05:30Z'").Replace(`
		[time_utc(T1), time_add(T1, '-90m')] => ["2024-03-03T07:05:30Z", "2024-03-03T07:35:30+02:00"]
		time_truncate(T1, '24h') => "2024-03-03T02:00:00+02:00"
		[time_diff(T1, T2), time_since('', T2, T1), time_since('2006', '2023', '2024')] => ["1h0m0s", "-1h0m0s", "8760h0m0s"]
		[time_before(T1, T2), time_after(T1, T2), time_between(T1, T1, T2)] => [true, false, false]
		time_between(T2, T1, time_now()) => true
		[ends_with(time_now_utc(), 'Z'), starts_with(time_since('', T1, ''), '-')] => [true, false]
		[time_parse('2 Jan 2006', '3 Mar 2024'), time_parse('1', '86400')] => ["2024-03-03T00:00:00Z", "1970-01-02T00:00:00Z"]
		time_to_cron(T1) => "5 9 3 3 0"
		time_utc('noon') => error: cannot parse
		time_add(T1, '1d') => error: unknown unit`))
}

func TestRandomMatchesItsPattern(t *testing.T) {
	for _, pattern := range []string{`[0-9a-z]{12}`, `^id-(a|bc)?\d+\.[^x]*.{8,}$`} {
		re, seen := regexp.MustCompile("^(?:"+pattern+")$"), map[string]bool{}
		for range 100 {
			text, err := Random(pattern)
			if err != nil || !re.MatchString(text) || seen[text] {
				t.Fatalf("Random(%q) = %q, %v; want a new match", pattern, text, err)
			}
			seen[text] = true
		}
	}
}

func TestX509Decode(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	subject := pkix.Name{CommonName: "shop"}
	decode := func(blockType string, der []byte, err error) (value.Value, error) {
		if err != nil {
			t.Fatal(err)
		}
		text := value.String(string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})))
		return mustCompile(t, "x509_decode(@).[Subject.CommonName, PublicKey.N, PublicKey.E, NotAfter]").Search(newScope(t.Context()), text)
	}
	certificate := func(key crypto.Signer) (value.Value, error) {
		template := &x509.Certificate{Subject: subject, NotAfter: time.Unix(0, 0)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		return decode("CERTIFICATE", der, err)
	}
	common := `["shop","` + key.N.String() + `",65537,`
	if got, err := certificate(key); err != nil || got.String() != common+`"1970-01-01T00:00:00Z"]` {
		t.Errorf("certificate: got %v, %v", got, err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject}, key)
	if got, err := decode("CERTIFICATE REQUEST", der, err); err != nil || got.String() != common+"null]" {
		t.Errorf("request: got %v, %v", got, err)
	}
	if _, err := certificate(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))); err == nil || !strings.Contains(err.Error(), "not an RSA key") {
		t.Errorf("Ed25519: got %v", err)
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range Functions() {
		if signature := strings.ReplaceAll(f.Signature, "|", `\|`); !strings.Contains(string(page), signature) {
			t.Errorf("docs/expressions.md lacks %s", signature)
		}
	}
}
