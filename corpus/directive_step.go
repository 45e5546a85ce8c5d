package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// These are how a file spells the fields of the zero model.Session.
const (
	defaultSession  = "default"
	defaultDatabase = "postgres"
)

// stepDirectives are those among the steps. FormatAction prints them.
func stepDirectives() []directive {
	return []directive{
		{"session", 0, (*parser).useSession},
		{"sql", 0, (*parser).quotedSQL},
		{"backup", 0, step(parseBackup)},
		{"release", 0, step(parseReleaseStep)},
		{"abort", 0, bare(model.Abort{})},
		{"combine", 0, step(parseCombine)},
		{"restart", 0, step(parseRestart)},
		{"upgrade", addedLater, step(parseUpgrade)},
		{"damage", addedLater, step(parseDamage)},
		{"age-summaries", addedLater, bare(model.AgeSummaries{})},
		{"crash", 0, step(parseCrash)},
		{"standby", 0, step(parseStandby)},
		{"target", 0, step(parseTarget)},
		{"promote", 0, bare(model.Promote{})},
		{"restore", 0, step(parseRestore)},
	}
}

// FormatAction returns one step as a file would have it, without its session or COPY data.
func FormatAction(action model.Action) string {
	var line string
	switch a := action.(type) {
	case model.SQL:
		return formatMode(a.Mode) + terminated(a.Text)
	case model.Wait:
		line = "wait " + formatSessionName(a.Session)
	case model.Terminate:
		line = "terminate " + formatSessionName(a.Session)
	case model.Backup:
		line = formatBackup(a)
	case model.Release:
		line = "release" + option("torn", a.Torn)
	case model.Abort:
		line = "abort"
	case model.Combine:
		line = "combine" + option("name", a.Name) + each(a.Parts, quoteWord)
	case model.Restart:
		line = "restart" + each(a.Settings, formatSetting)
	case model.Upgrade:
		line = "upgrade " + quoteWord(a.To)
	case model.Damage:
		line = "damage " + string(a.Kind)
	case model.AgeSummaries:
		line = "age-summaries"
	case model.Crash:
		line = "crash" + option("torn", a.Torn)
	case model.Standby:
		line = "standby " + string(a.Op) + option("base", a.Base)
	case model.Target:
		line = "target " + string(a.Kind)
	case model.Promote:
		line = "promote"
	case model.Restore:
		line = "restore" + option("base", a.Base)
	}
	return "--@ " + line
}

func step(parse func(args string) (model.Action, error)) func(*parser, string) error {
	return func(p *parser, args string) error {
		action, err := parse(args)
		if err != nil {
			return err
		}
		return p.add(action)
	}
}

func bare(action model.Action) func(*parser, string) error {
	return func(p *parser, args string) error {
		if !atEnd(args) {
			return fmt.Errorf("it takes no arguments: remove %q", clip(args))
		}
		return p.add(action)
	}
}

// arguments parts the plain words of a directive from its KEY=VALUE options.
func arguments(args string, keys ...string) (plain []word, options map[string]word, err error) {
	all, err := words(args)
	options = map[string]word{}
	for _, w := range all {
		_, repeated := options[w.key]
		switch {
		case w.key == "":
			plain = append(plain, w)
		case !slices.Contains(keys, w.key):
			return nil, nil, unknown("option", w.key, keys)
		case repeated:
			return nil, nil, fmt.Errorf("%s= is given twice: remove one", w.key)
		default:
			options[w.key] = w
		}
	}
	return plain, options, err
}

// nameOption reads an option that names a backup, if it is there.
func nameOption(options map[string]word, key string) (string, error) {
	if w, ok := options[key]; ok {
		return foldedName(w.value)
	}
	return "", nil
}

func (p *parser) useSession(args string) error {
	plain, options, err := arguments(args, "db")
	if err != nil {
		return err
	}
	if len(plain) != 1 {
		return errors.New("it takes one name: write --@ session NAME, or --@ session NAME db=DATABASE")
	}
	name := sessionName(plain[0])
	if db, ok := options["db"]; ok {
		p.databases[name] = databaseName(db)
	}
	p.session = model.Session{Name: name, Database: p.databases[name]}
	return nil
}

func formatSession(s model.Session, lastDatabase string) string {
	name := formatSessionName(s.Name)
	switch db := cmp.Or(s.Database, defaultDatabase); {
	case s.Database == lastDatabase:
		return name
	case db != foldASCII(db):
		return name + " db=" + strconv.Quote(db)
	default:
		return name + option("db", db)
	}
}

// databaseName folds a name unless it is quoted, so that it matches the same
// spelling in CREATE DATABASE.
func databaseName(w word) string {
	if !w.quoted {
		w.value = foldASCII(w.value)
	}
	if w.value == defaultDatabase {
		return ""
	}
	return w.value
}

// quotedSQL reads the form that Format gives a statement which would not read back as it stands.
func (p *parser) quotedSQL(args string) error {
	plain, options, err := arguments(args, "data")
	if err != nil {
		return err
	}
	if len(plain) != 1 || !plain[0].quoted {
		return errors.New("it takes one statement in double quotes: add them, or write the statement without --@ sql")
	}
	return p.add(model.SQL{Session: p.session, Text: plain[0].value, Data: options["data"].value})
}

func parseBackup(args string) (model.Action, error) {
	keys := []string{"name", "base", "from", "hold", "format", "compress", "wal", "manifest", "combine", "combined-manifest", "level"}
	keys = append(keys, placeKeys()...)
	plain, options, err := arguments(args, keys...)
	if err != nil {
		return nil, err
	}
	var b model.Backup
	for _, key := range keys {
		if w, ok := options[key]; ok {
			if err := setBackupOption(&b, key, w.value); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	kinds := 0
	for _, w := range plain {
		flag := strings.ToLower(w.value)
		switch i := slices.IndexFunc(model.AllBackupFlags(), func(f model.BackupFlag) bool { return f.Word == flag }); {
		case i >= 0:
			b.Flags |= model.AllBackupFlags()[i].Flag
		case flag == "full" || flag == "incremental":
			b.Incremental = flag == "incremental"
			kinds++
		case flag != "free":
			return nil, unknown("word", flag, append([]string{"full", "incremental", "free"}, flagWords(^model.BackupFlags(0))...))
		case b.Overlap != model.Quiet:
			return nil, errors.New("it is already held or free: keep one of hold= and free")
		default:
			b.Overlap = model.Free
		}
	}
	if (b.Overlap == model.HoldFolder || b.Overlap == model.HoldFile) && b.At.Name == "" {
		return nil, errors.New("the hold has no place: write hold=folder at=FOLDER, or hold=file at=RELATION")
	}
	if kinds != 1 {
		return nil, errors.New("its kind is unclear: write --@ backup full or --@ backup incremental")
	}
	return b, nil
}

func setBackupOption(b *model.Backup, key, value string) (err error) {
	var other string
	switch key {
	case "name":
		b.Name, err = foldedName(value)
	case "base":
		b.Base, err = foldedName(value)
	case "from":
		other, err = choose(value, "primary", "standby")
		b.FromStandby = other != ""
	case "hold":
		b.Overlap, err = choose(value, "", model.HoldFirst, model.HoldMiddle, model.HoldLast, model.HoldFolder, model.HoldFile)
	case "at", "fork", "folders", "files":
		err = setPlaceOption(b, key, value)
	case "format":
		other, err = choose(value, "plain", "tar")
		b.Tar = other != ""
	case "compress":
		b.Compress, err = choose(value, "none", model.Compressions()...)
	case "wal":
		b.WAL, err = choose(value, "none", model.FetchWAL, model.StreamWAL)
	case "manifest":
		b.Manifest, err = choose(value, "crc32c", append(model.ManifestChecksums(), model.NoManifest)...)
	case "combined-manifest":
		b.Combined, err = choose(value, "crc32c", append(model.ManifestChecksums(), model.NoManifest)...)
	case "level":
		if b.Level, err = strconv.Atoi(value); err != nil || b.Level < 1 || b.Level > 9 {
			return fmt.Errorf("%q is no level of compression: write one from 1 to 9", clip(value))
		}
	case "combine":
		b.Copy, err = choose(value, "copy", model.LinkCopy, model.CloneCopy, model.CopyFileRange)
	}
	return err
}

func formatBackup(b model.Backup) string {
	overlap := option("hold", b.Overlap)
	if b.Overlap == model.Free {
		overlap = " free"
	}
	return "backup " + cmp.Or(when(b.Incremental, "incremental"), "full") +
		option("name", b.Name) + option("base", b.Base) + when(b.FromStandby, " from=standby") + overlap + formatPlace(b) +
		when(b.Tar, " format=tar") + option("compress", b.Compress) + option("wal", b.WAL) +
		option("manifest", b.Manifest) + option("combine", b.Copy) + option("combined-manifest", b.Combined) +
		when(b.Level != 0, fmt.Sprint(" level=", b.Level)) + each(flagWords(b.Flags), quoteWord)
}

func flagWords(flags model.BackupFlags) (words []string) {
	for _, f := range model.AllBackupFlags() {
		if flags.Has(f.Flag) {
			words = append(words, f.Word)
		}
	}
	return words
}

func parseUpgrade(args string) (model.Action, error) {
	to, err := oneValue(args)
	return model.Upgrade{To: to}, err
}

func parseDamage(args string) (model.Action, error) {
	kind, err := chooseOne(args, "", model.DamageKinds()...)
	return model.Damage{Kind: kind}, err
}

func parseCombine(args string) (model.Action, error) {
	plain, options, err := arguments(args, "name")
	if err != nil {
		return nil, err
	}
	var c model.Combine
	for _, w := range plain {
		part, err := foldedName(w.value)
		if err != nil {
			return nil, err
		}
		c.Parts = append(c.Parts, part)
	}
	c.Name, err = nameOption(options, "name")
	return c, err
}

func parseRestart(args string) (model.Action, error) {
	settings, err := ParseSettings(args)
	return model.Restart{Settings: settings}, err
}

func parseStandby(args string) (model.Action, error) {
	plain, options, err := arguments(args, "base")
	if err != nil {
		return nil, err
	}
	if len(plain) != 1 {
		return nil, errors.New("it takes one action: write start, restart, crash, pause, resume or compare")
	}
	var s model.Standby
	s.Op, err = choose(plain[0].value, "",
		model.StartStandby, model.RestartStandby, model.CrashStandby, model.PauseStandby, model.ResumeStandby, model.CompareStandby)
	if err != nil {
		return nil, err
	}
	if len(options) > 0 && s.Op != model.StartStandby {
		return nil, errors.New("only start takes a base: remove base=")
	}
	s.Base, err = nameOption(options, "base")
	return s, err
}

func parseTarget(args string) (model.Action, error) {
	kind, err := chooseOne(args, "", model.NameTarget, model.LSNTarget)
	return model.Target{Kind: kind}, err
}

func parseRestore(args string) (model.Action, error) {
	plain, options, err := arguments(args, "base")
	if err != nil {
		return nil, err
	}
	if len(plain) > 0 {
		return nil, fmt.Errorf("%q has no meaning here: name a backup with base=NAME", clip(plain[0].value))
	}
	base, err := nameOption(options, "base")
	return model.Restore{Base: base}, err
}
