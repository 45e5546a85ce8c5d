package shrink

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// maxLowerings bounds the candidates of lowerNumbers.
const maxLowerings = 6

var (
	numberPattern = regexp.MustCompile(`\b\d{2,18}\b`)
	// A generated name is a stem and a serial number. It may start a longer name, such as t7_pkey.
	serialPattern = regexp.MustCompile(`\b[a-z]+\d+`)
)

func rewriteSQL(c model.Case, f func(*model.SQL)) model.Case {
	c = c.Clone()
	for i := range c.Steps {
		change(i, f)(&c)
	}
	return c
}

// lowerNumbers takes each number down through the powers of ten, the largest
// first. Equal numbers move together, as they are usually one quantity.
func (r *reducer) lowerNumbers() {
	numbers := map[int64]bool{}
	for _, step := range r.best.Steps {
		sql, _ := step.Action.(model.SQL)
		for _, digits := range numberPattern.FindAllString(sql.Text, -1) {
			if n, err := strconv.ParseInt(digits, 10, 64); err == nil && digits[0] != '0' {
				numbers[n] = true
			}
		}
	}
	largest := func() int64 { return slices.Max(append(slices.Collect(maps.Keys(numbers)), 0)) }
	for left := maxLowerings; left > 0 && largest() > 10; left-- {
		n := largest()
		delete(numbers, n)
		if r.tryBefore(r.withLower(n), func() model.Case { return r.withLower(largest()) }) {
			numbers[powerOfTenBelow(n)] = true
		}
	}
}

// powerOfTenBelow leaves a number of up to ten as it is.
func powerOfTenBelow(n int64) int64 {
	lower := min(n, 10)
	for n > 10 && lower*10 < n {
		lower *= 10
	}
	return lower
}

// withLower returns the best case with one number lowered.
func (r *reducer) withLower(n int64) model.Case {
	replacement := map[string]string{strconv.FormatInt(n, 10): strconv.FormatInt(powerOfTenBelow(n), 10)}
	return rewriteSQL(r.best, func(sql *model.SQL) { sql.Text = substitute(numberPattern, sql.Text, replacement) })
}

func substitute(pattern *regexp.Regexp, text string, replacements map[string]string) string {
	return pattern.ReplaceAllStringFunc(text, func(old string) string {
		if replacement, ok := replacements[old]; ok {
			return replacement
		}
		return old
	})
}

// rename closes the gaps that deleted objects left in generated names.
func (r *reducer) rename() {
	own := slices.Clone(r.best.Cluster.Tablespaces)
	var sessions []string
	taken := map[string]bool{}
	for i, step := range r.best.Steps {
		if sql, ok := step.Action.(model.SQL); ok {
			s := r.statementAt(i)
			own, sessions = append(own, s.creates), append(sessions, sql.Session.Name)
			for _, name := range s.mentions {
				taken[name] = true
			}
		}
	}
	names, sessionNames := renumber(own, taken), renumber(sessions, nil)
	c := rewriteSQL(r.best, func(sql *model.SQL) {
		sql.Text = substitute(serialPattern, sql.Text, names)
		sql.Session.Database = substitute(serialPattern, sql.Session.Database, names)
		sql.Session.Name = substitute(serialPattern, sql.Session.Name, sessionNames)
	})
	for i, name := range c.Cluster.Tablespaces {
		c.Cluster.Tablespaces[i] = substitute(serialPattern, name, names)
	}
	for i, s := range c.Cluster.Settings {
		c.Cluster.Settings[i].Value = substitute(serialPattern, s.Value, names)
	}
	r.try(c)
}

// renumber maps the generated ones among some names to serial numbers from 1,
// avoiding the words that are taken by anything else.
func renumber(names []string, taken map[string]bool) map[string]string {
	for _, name := range names {
		delete(taken, name)
	}
	renamed, last := map[string]string{}, map[string]int{}
	for _, name := range names {
		if name == "" || serialPattern.FindString(name) != name {
			continue
		}
		stem := strings.TrimRight(name, "0123456789")
		for renamed[name] == "" || taken[renamed[name]] {
			last[stem]++
			renamed[name] = stem + strconv.Itoa(last[stem])
		}
	}
	return renamed
}
