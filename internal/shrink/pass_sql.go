package shrink

import (
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// maxRewrites bounds the candidates of simplifySQL, which only help the reader.
const maxRewrites = 14

// A span is the tokens from one index up to another.
type span struct{ from, to int }

// A list is the comma-separated items of a statement that follow one token: an
// opening parenthesis, SELECT, SET or VALUES.
type list struct {
	opener int
	items  []span
}

// simplifySQL drops columns, clauses and list items.
func (r *reducer) simplifySQL() {
	left := maxRewrites
	for _, rewrites := range []func(i int) []edit{r.columnEdits, r.clauseEdits, r.itemEdits} {
		// After a success the same position holds the next edit.
		for n := 0; left > 0 && !r.stopped(); left-- {
			var edits []edit
			for i, step := range r.best.Steps {
				if is[model.SQL](step.Action) {
					edits = append(edits, rewrites(i)...)
				}
			}
			if n >= len(edits) {
				break
			}
			edited := func(n int) model.Case {
				c := r.best.Clone()
				edits[min(n, len(edits)-1)](&c)
				return c
			}
			if !r.tryBefore(edited(n), func() model.Case { return edited(n + 1) }) {
				n++
			}
		}
	}
}

func (r *reducer) statementAt(i int) *statement {
	sql, _ := r.best.Steps[i].Action.(model.SQL)
	return r.statements.of(sql.Text)
}

// cut deletes spans, given in order, from the statement at a step.
func cut(i int, s *statement, spans ...span) edit {
	return change(i, func(sql *model.SQL) {
		var text strings.Builder
		done := 0
		for _, sp := range spans {
			// A span takes the space before it, or at the start of a list the space after it.
			start, end := s.tokens[sp.from-1].End, s.tokens[sp.to-1].End
			glued := start == s.tokens[sp.from].Start && s.at(sp.from) != ","
			if sp.to < len(s.tokens) && (glued || s.at(sp.to-1) == ",") {
				start, end = s.tokens[sp.from].Start, s.tokens[sp.to].Start
			}
			if start >= done {
				text.WriteString(sql.Text[done:start])
				done = end
			}
		}
		sql.Text = text.String() + sql.Text[done:]
	})
}

// clauseEdits drop optional clauses, and the later half of COPY's rows.
func (r *reducer) clauseEdits(i int) []edit {
	s := r.statementAt(i)
	var edits []edit
	for t := 1; t < len(s.tokens); t++ {
		end := t
		switch {
		case s.has(t, "with", "("), s.has(t, "include", "("):
			end = s.until(t+2, ")") + 1
		case t == 1 && s.at(t) == "(":
			end = s.until(t+1, ")") + 1
		case s.has(t, "where"), s.has(t, "returning"), s.has(t, "on", "conflict"):
			end = s.until(t+1, ")")
		case s.has(t, "primary", "key") && s.at(t+2) != "(", s.has(t, "not", "null") && s.at(t-1) != "is",
			t > 2 && s.has(0, "create") && s.has(t, "tablespace"):
			end = t + 2
		}
		if t < end && end <= len(s.tokens) {
			edits = append(edits, cut(i, s, span{t, end}))
		}
	}
	if sql, _ := r.best.Steps[i].Action.(model.SQL); strings.Count(sql.Data, "\n") > 1 {
		rows := slices.Collect(strings.Lines(sql.Data))
		edits = append(edits, change(i, func(sql *model.SQL) { sql.Data = strings.Join(rows[:len(rows)/2], "") }))
	}
	return edits
}

// itemEdits drop one item of a list, or the later half of a long one. They leave
// alone the lists that must match a table's columns.
func (r *reducer) itemEdits(i int) []edit {
	s := r.statementAt(i)
	var edits []edit
	for _, l := range s.lists() {
		n := len(l.items)
		if n < 2 || s.isRow(l) {
			continue
		}
		if n > 3 {
			edits = append(edits, cut(i, s, span{l.items[n/2].from - 1, l.items[n-1].to}))
		}
		for k := range min(n, maxRewrites) {
			edits = append(edits, cut(i, s, l.without(n-1-k)))
		}
	}
	return edits
}

// columnEdits drop an item from the list of a CREATE statement, and with it the
// matching item wherever a later statement fills the same object.
func (r *reducer) columnEdits(i int) []edit {
	s := r.statementAt(i)
	lists := s.lists()
	if s.creates == "" || len(lists) == 0 || len(lists[0].items) < 2 || !s.isRow(lists[0]) {
		return nil
	}
	var edits []edit
	columns := lists[0]
	for k := range slices.Backward(columns.items) {
		name := s.at(columns.items[k].from)
		edits = append(edits, func(draft *model.Case) {
			cut(i, s, columns.without(k))(draft)
			for j := i + 1; j < len(draft.Steps); j++ {
				if user := r.statementAt(j); slices.Contains(user.mentions, s.creates) {
					cut(j, user, user.columnSpans(name, k, len(columns.items))...)(draft)
				}
			}
		})
	}
	return edits
}

// columnSpans finds what stands for a column, the kth of n, in a statement's
// rows. A list of the columns' names, if there is one, gives the position.
func (s *statement) columnSpans(name string, k, n int) []span {
	var spans []span
	for index, l := range s.lists() {
		if !s.isRow(l) {
			continue
		}
		if index == 0 && s.at(l.opener) == "(" {
			k, n = slices.IndexFunc(l.items, func(item span) bool { return s.at(item.from) == name }), len(l.items)
		}
		if k >= 0 && n > 1 && len(l.items) == n {
			spans = append(spans, l.without(k))
		}
	}
	return spans
}

// isRow reports whether a list is a table's columns, or values for them.
func (s *statement) isRow(l list) bool {
	before := s.at(l.opener - 1)
	if s.at(l.opener) != "(" {
		return s.at(l.opener) == "select" && s.has(0, "insert")
	}
	return before == "values" || before == "," ||
		slices.Contains([]string{"table", "exists", "into", "copy", "."}, s.at(l.opener-2))
}

// lists returns a statement's lists in order, but for the arguments of functions.
func (s *statement) lists() []list {
	var lists []list
	for t, tok := range s.tokens {
		l, stops := list{opener: t}, []string{",", ")"}
		switch tok.Text {
		case "(":
			if call := t > 0 && s.tokens[t-1].End == tok.Start; call && !s.isRow(l) {
				continue
			}
		case "select", "set", "values":
			stops = append(stops, "from", "where", "on", "returning")
		default:
			continue
		}
		for end := t; end == t || s.at(end) == ","; {
			item := span{end + 1, s.until(end+1, stops...)}
			if item.from == item.to {
				break
			}
			l.items, end = append(l.items, item), item.to
		}
		if t > 0 {
			lists = append(lists, l)
		}
	}
	return lists
}

// until returns the first of the stops, from a token on, that is outside any
// brackets opened since, or else the end of the statement.
func (s *statement) until(t int, stops ...string) int {
	for depth := 0; t < len(s.tokens); t++ {
		switch text := s.at(t); {
		case depth == 0 && slices.Contains(stops, text):
			return t
		case text == "(" || text == "[":
			depth++
		case text == ")" || text == "]":
			depth--
		}
	}
	return t
}

// without returns the span of an item and one comma beside it.
func (l list) without(k int) span {
	if k == 0 {
		return span{l.items[0].from, l.items[1].from}
	}
	return span{l.items[k].from - 1, l.items[k].to}
}
