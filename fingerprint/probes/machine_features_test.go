package probes_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probes"
)

func TestFeatureFiles(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\r\n")
	for _, tt := range []struct {
		name, content, warning string
		want                   pairs
	}{
		{"m", "\uFEFF a \r\n\r\n# b\r\nvendor.example/c = 1.10=x y\r\n", "", pairs{"feature.a": "true", "feature.vendor.example/c": "1.10=x y", "feature.old": "1"}},
		{"m", utf16, "", pairs{"feature.a": "true", "feature.old": "1"}},
		{"m", "# note\ra\r", "", pairs{"feature.a": "true", "feature.old": "1"}},
		{"m", "old=2", "", pairs{"feature.old": "2"}},
		{"m", "old=", "", pairs{}},
		{"m", "# +no-label\na\n# +no-feature\nb", "", pairs{"feature.b": "true", "feature.old": "1"}},
		{"m", "#+expiry-time=2001-01-01T00:00:00Z\na\nb\n# +expiry-time=2999-01-01T00:00:00+01:00\nc", "", pairs{"feature.c": "true", "feature.old": "1"}},
		{".m.swp", "a", "", pairs{"feature.old": "1"}},
		{"m~", "a", "", pairs{"feature.old": "1"}},
		{"dir/m", "a", "", pairs{"feature.old": "1"}},
		{"m", "a\n# +expiry-time=tomorrow", "line 2", pairs{"feature.old": "1"}},
		{"m", "a\n\nkey: value", "line 3", pairs{"feature.old": "1"}},
		{"m", "a=\x1b[2J", "line 1", pairs{"feature.old": "1"}},
		{"m", "a=caf\xe9", "not UTF-8", pairs{"feature.old": "1"}},
		{"m", "a" + strings.Repeat("\n", 64<<10), "limit of 64 KiB", pairs{"feature.old": "1"}},
	} {
		var log strings.Builder
		report, err := fingerprint.Run(t.Context(), fingerprint.Config{
			Registry: probes.Registry(probes.Settings{}), Require: []string{"features"}, Allow: []string{"features"}, Logger: slog.New(slog.NewTextHandler(&log, nil)),
			Host: hostWith(pairs{"/etc/kubernetes/node-feature-discovery/features.d/z": "old=1", "/etc/muster/features.d/" + tt.name: tt.content}),
		})
		if diff := cmp.Diff(tt.want, report.Node.Attributes); err != nil || diff != "" || (log.Len() > 0) != (tt.warning != "") || !strings.Contains(log.String(), tt.warning) {
			t.Errorf("%.40q: %v\n%s%s", tt.content, err, diff, &log)
		}
	}
}
