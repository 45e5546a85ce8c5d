package corpus

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pgincfuzz/pgincfuzz/model"
)

func mustParse(t *testing.T, text string) model.Case {
	t.Helper()
	c, err := Parse("case.sql", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestStatements(t *testing.T) {
	const (
		atomic = "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2 AS end; END"
		rule   = "CREATE OR REPLACE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)"
	)
	for text, want := range map[string][]string{
		"a; b;; c":                           {"a", "b", "c"},
		"/* ; /* ; */ --@ crash */ a /*;*/;": {"a /*;*/"},
		"a -- ;\n; b -- c":                   {"a -- ;", "b"},
		"a $$;$$ $x$ $$ ; $x$; b$$; $1$; c":  {"a $$;$$ $x$ $$ ; $x$", "b$$", "$1$", "c"},
		`a E'\';' ''';'; b '\'; date'\'; c`:  {`a E'\';' ''';'`, `b '\'`, `date'\'`, "c"},
		"a E'x'\n'\\';'; b":                  {"a E'x'\n'\\';'", "b"},
		`a U&'\0061;' U&"x;""y" é; b`:        {`a U&'\0061;' U&"x;""y" é`, "b"},
		"a '\n--@ crash\n'":                  {"a '\n--@ crash\n'"},
		atomic + "; BEGIN; END":              {atomic, "BEGIN", "END"},
		rule + "; a (; b":                    {rule, "a (", "b"},
		"a; --@ crash\nb\n  --@CRASH ;\nc":   {"a", "--@ crash", "b", "--@ crash", "c"},
		"-- @ crash\n-- @crash -- now":       {"--@ crash", "--@ crash"},
		"-- @author x\n-- @since 2\n-- @ the end\n---@ crash\n-- a@b": nil,
		"COPY t FROM stdin; a;\n1;'\n\\N\n\\.\nb":                     {"COPY t FROM stdin|1;'\n\\N\n", "a", "b"},
		"COPY t FROM stdin; COPY u FROM STDIN;\n\\.\n2\n\\.":          {"COPY t FROM stdin", "COPY u FROM STDIN|2\n"},
		"COPY (SELECT 1 FROM stdin) TO stdout;\nb":                    {"COPY (SELECT 1 FROM stdin) TO stdout", "b"},
	} {
		var got []string
		for _, step := range mustParse(t, "--@ backup full\n"+text).Steps[1:] {
			if sql, ok := step.Action.(model.SQL); ok {
				got = append(got, sql.Text+when(sql.Data != "", "|"+sql.Data))
			} else {
				got = append(got, FormatAction(step.Action))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

// everything uses every directive, as Format writes it.
const everything = `--@ format 1
--@ title the title
--@ note "two\nlines"
--@ origin seed 4
--@ cluster slim-template0
--@ checksums off
--@ initdb --wal-segsize=2
--@ set search_path='a, ''b'''
--@ tablespace ts1
--@ summaries newest-first
--@ archive command
--@ errors ignore
--@ expect fail
--@ signature wal/vm:heap/stale
--@ rate 9/10
--@ known some-bug
--@ effect rows return
--@ severity wrong-data
--@ trigger a table shrinks, then grows
--@ workaround take full backups
--@ unless summarize_wal=off data_checksums=on
--@ report https://example.org/a?b=c
--@ since 17.1
--@ fixed 17.11 18.6
--@ needs crash truncate
--@ writes Storage/TRUNCATE Heap/INSERT+INIT
SELECT 'a
b';
--@ session s1 db="My DB"
COPY t FROM STDIN;
1	x
\.
--@ backup full name=a format=tar compress=gzip wal=fetch manifest=none combine=link
--@ session default
--@ sql "SELECT 1; SELECT 2"
--@ backup incremental name=b base=a hold=middle
--@ release
--@ backup full hold=file at="My Table" fork=vm folders=pg_xact,base files=descending
--@ release torn=011
--@ combine name=c a b
--@ standby start base=c
--@ backup incremental from=standby free
--@ abort
--@ standby pause
--@ restart work_mem=1MB a.b=''
--@ crash torn=10
--@ backup incremental compress=server-lz4 wal=stream manifest=absent combined-manifest=absent level=2 recovery-conf waldir slot no-verify
--@ damage base-manifest
--@ age-summaries
--@ upgrade 18.6
--@ start
SELECT 4;
--@ wait default
--@ terminate default
--@ read
SELECT 5;
--@ target lsn
--@ promote
--@ restore base=a
--@ session s1
SELECT 3;
`

func TestEveryDirective(t *testing.T) {
	for _, d := range directives {
		if !strings.Contains(everything, "--@ "+d.name) {
			t.Errorf("%s is not tested", d.name)
		}
	}
	c := mustParse(t, everything)
	if diff := cmp.Diff(everything, string(Format(c))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	want := model.Step{Line: strings.Count(everything, "\n"), Action: model.SQL{Session: model.Session{Name: "s1", Database: "My DB"}, Text: "SELECT 3"}}
	if got := c.Steps[len(c.Steps)-1]; got != want {
		t.Errorf("the last step is %+v, want %+v", got, want)
	}
}

func TestEncodings(t *testing.T) {
	crlf := strings.ReplaceAll(everything, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"CRLF": crlf, "BOM": "\ufeff" + everything, "UTF-16": utf16} {
		if diff := cmp.Diff(mustParse(t, everything), mustParse(t, text)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestSpellings(t *testing.T) {
	const rest = "\nSELECT 1;\n--@ backup full\n"
	for text, want := range map[string]string{
		"--@\tCHECKSUMS   Off ":    "--@ checksums off",
		`--@ set a = 'x\ty' # why`: `--@ set a='x\011y'`,
		"--@ set a ='1MB';":        "--@ set a=1MB",
		"-- @ start of the test\n-- @archive\n-- @ upgraded\n--@ crash": "--@ crash",
		"--@ Tablespace TS":                                          "--@ tablespace ts",
		"--@ SESSION é DB = D1":                                      "--@ session é db=d1",
		"--@ session Default db=postgres\n--@ crash":                 "--@ crash",
		"--@ cluster stock\n--@ errors stop\n--@ crash":              "--@ crash",
		"--@ backup Name = A FULL from=primary manifest=CRC32C -- x": "--@ backup full name=a",
		"--@ crash\n--@ title late":                                  "--@ title late\n--@ crash",
	} {
		if got := string(Format(mustParse(t, text+rest))); got != "--@ format 1\n"+want+rest {
			t.Errorf("%q became\n%s", text, got)
		}
	}
}

func TestEffectDefaultsToTitle(t *testing.T) {
	c := mustParse(t, "--@ known k\n--@ backup full\n--@ signature wal/a/b\n--@ title rows return")
	if c.Known.Effect != "rows return" {
		t.Errorf("the effect is %q", c.Known.Effect)
	}
}

func TestErrors(t *testing.T) {
	for _, tt := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "add --@ backup full"},
		{"a;\n--@ backup incremental", 2, "no earlier backup"},
		{"--@ backup full hold=last\na;", 1, "add --@ release"},
		{"\n--@ relase", 2, "did you mean release?"},
		{"-- @ bakup full", 1, "did you mean backup?"},
		{"--@ frobnicate", 1, "write format, title"},
		{"--@", 1, "empty"},
		{"--@ format 2\n--@ novelty", 1, "upgrade"},
		{"--@ format one", 1, "write --@ format 1"},
		{"a;\n--@ set a=1", 2, "move it above line 1"},
		{"--@ checksums on\n--@ checksums off", 2, "line 1"},
		{"--@ checksums", 1, "write on or off"},
		{"--@ set a b", 1, "NAME=VALUE"},
		{"--@ set a'b=1", 1, "NAME=VALUE"},
		{"--@ set a=", 1, "no value"},
		{"--@ set a='b", 1, "closing quote"},
		{"--@ initdb -E LATIN1", 1, "its own line"},
		{"--@ tablespace ../a", 1, "cannot be a name"},
		{"--@ tablespace a\n--@ tablespace A", 2, "already"},
		{"--@ backup", 1, "write --@ backup full or"},
		{"--@ backup incrmental", 1, "did you mean incremental?"},
		{"--@ backup full nam=a", 1, "did you mean name?"},
		{"--@ backup full name=-a", 1, "cannot be a name"},
		{"--@ backup full name=" + strings.Repeat("a", 41), 1, "at most 40"},
		{"--@ backup full hold=soon", 1, "first, middle, last, folder or file"},
		{"--@ backup full hold=file", 1, "at=RELATION"},
		{"--@ backup full hold=folder at=pg_wal", 1, "pg_xact"},
		{"--@ backup full hold=first at=t", 1, "needs hold=folder or hold=file"},
		{"--@ backup full hold=folder at=base fork=vm", 1, "needs hold=file"},
		{"--@ backup full folders=base,BASE", 1, "twice"},
		{"--@ backup full\n--@ crash torn=12", 2, "row of 0 and 1"},
		{"--@ backup full free\n--@ release torn=1", 2, "only a held backup"},
		{"--@ backup full hold=last free", 1, "keep one"},
		{"--@ backup full wal=none wal=fetch", 1, "twice"},
		{"--@ crash now", 1, "only argument is torn="},
		{"--@ promote now", 1, "no arguments"},
		{"--@ standby pause base=a", 1, "only start"},
		{"--@ standby compare base=a", 1, "only start"},
		{"--@ restore a", 1, "base=NAME"},
		{`--@ session a db="b`, 1, "close it"},
		{"--@ rate 3/2", 1, "such as 9/10"},
		{"--@ signature nonsense", 1, "stage/subject/fault"},
		{"--@ report javascript:alert(1)", 1, "https://"},
		{"--@ fixed 18.x", 1, "such as 18.4"},
		{"\n--@ since 18.0\na", 2, "add --@ known"},
		{"\n--@ known k\na", 2, "add --@ signature"},
		{"a;\n\\set x 1", 2, "psql command"},
		{"a\n'b;\nc;", 2, "closing quote"},
		{"a\n$q$ b $$", 2, "closing quote"},
		{"\n/* /* */", 2, "add */"},
		{"\nCREATE FUNCTION f() BEGIN ATOMIC a;\n--@ crash", 2, "with END"},
		{"\nCOPY t FROM STDIN;\n1\n--@ crash\n\\.", 2, `put \.`},
		{"a;\nb\x00", 2, "NUL"},
		{"a;\n-- caf\xe9", 2, "UTF-8"},
		{strings.Repeat("a;\n", MaxSteps+1), MaxSteps + 1, "split it"},
	} {
		_, err := Parse("f.sql", []byte(tt.text))
		bad, ok := errors.AsType[*Error](err)
		if !ok || !strings.HasPrefix(bad.Error(), fmt.Sprintf("f.sql:%d: ", tt.line)) || !strings.Contains(bad.Error(), tt.want) {
			t.Errorf("%q: got %v, want line %d and %q", clip(tt.text), err, tt.line, tt.want)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for name, unit := range map[string]string{
		"lines":    "INSERT INTO t VALUES (1, 'a');\n",
		"one-line": "SELECT $a$;$a$; ",
		"backups":  "--@ backup incremental\n",
		"restores": "--@ backup full\n--@ restore\n",
	} {
		for _, n := range []int{5_000, 50_000} {
			data := []byte("--@ backup full\n" + strings.Repeat(unit, n))
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					if _, err := Parse("f.sql", data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
