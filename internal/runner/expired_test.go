package runner

import (
	"slices"
	"testing"
)

func TestExpiredSummariesKeepTheirPlace(t *testing.T) {
	for _, test := range []struct{ listed, earlier, want []string }{
		{[]string{"3", "4"}, []string{"1", "2", "3"}, []string{"1", "2", "3", "4"}},
		{[]string{"4", "3"}, []string{"3", "2", "1"}, []string{"4", "3", "2", "1"}},
		{[]string{"4", "3"}, nil, []string{"4", "3"}},
	} {
		if got := withExpired(test.listed, test.earlier); !slices.Equal(got, test.want) {
			t.Errorf("%v after %v: got %v", test.listed, test.earlier, got)
		}
	}
}
