package s3

import (
	"net/url"
	"testing"

	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

func TestParse(t *testing.T) {
	const fips = "https://b.s3-fips.dualstack.us-east-2.amazonaws.com/k"
	const vpce = "b.bucket.vpce-1-a.s3.us-east-1.vpce.amazonaws.com"
	for address, want := range map[string]string{
		"s3://b/a b+c":                                    "https://b.s3.amazonaws.com/a%20b%2Bc",
		"https://b.s3.amazonaws.com/a+b%2B c%25":          "https://b.s3.amazonaws.com/a%20b%2B%20c%25",
		"s3://Old_Name/k":                                 "https://s3.amazonaws.com/Old_Name/k",
		"http://a.b.s3.amazonaws.com/k?versionId=1":       "https://s3.amazonaws.com/a.b/k?versionId=1",
		"https://s3-external-1.amazonaws.com/b/k":         "https://s3.us-east-1.amazonaws.com/b/k",
		"https://b.s3-eu-west-1.amazonaws.com//k/../l":    "https://b.s3.eu-west-1.amazonaws.com//k/../l",
		"https://s3-fips-us-gov-west-1.amazonaws.com/b/k": "https://s3-fips.us-gov-west-1.amazonaws.com/b/k",
		fips: fips,
		"https://B.S3.cn-north-1.amazonaws.com.cn/k":  "https://b.s3.cn-north-1.amazonaws.com.cn/k",
		"https://s3.us-isob-east-1.sc2s.sgov.gov/b/k": "https://s3.us-isob-east-1.sc2s.sgov.gov/b/k",
		"https://b.s3-accelerate.amazonaws.com/k":     "https://b.s3-accelerate.amazonaws.com/k",

		"http://" + vpce + "/k": "https://" + vpce + "/k",

		"https://b.s3.amazonaws.com.example.test/k":          "",
		"https://s3.example.test/b/k":                        "",
		"https://b.s3-website-us-east-1.amazonaws.com/k":     "",
		"https://s3-1234.us-east-1.elb.amazonaws.com/k":      "",
		"https://s3-us-east-1.us-east-1.elb.amazonaws.com":   "",
		"https://s3.execute-api.us-east-1.amazonaws.com/k":   "",
		"https://s3.vpce-svc-1.us-east-1.vpce.amazonaws.com": "",
	} {
		u, err := weburl.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if o, ok := Parse(u); ok {
			got = o.URL().String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

// FuzzParse checks that whatever would be signed goes over https to an S3 host, and is still the same object.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"s3://b/k", "http://a.b.s3-us-west-2.amazonaws.com/%20+?x",
		"https://bucket.vpce-1.s3.us-east-1.vpce.amazonaws.com:80/b/k",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		u, err := weburl.Parse(address)
		if err != nil {
			return
		}
		o, ok := Parse(u)
		if !ok {
			return
		}
		signed, err := url.Parse(o.URL().String())
		if err != nil {
			return // it can't be requested
		}
		again, ok := Parse(signed)
		if !ok || signed.Scheme != "https" || again.Key != o.Key || again.Bucket != o.Bucket ||
			o.Region != "" && !awsname.IsRegion(o.Region) {
			t.Errorf("%q, which is %+v, would be signed as %s", address, o, signed)
		}
	})
}
