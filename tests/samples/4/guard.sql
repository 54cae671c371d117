PRAGMA application_id = 1280534387;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE admissions (
            conversation TEXT, policy TEXT, binding TEXT NOT NULL, rule TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
CREATE TABLE asked (
            id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, call TEXT NOT NULL, tool TEXT NOT NULL, unmet TEXT NOT NULL,
            rule TEXT NOT NULL, is_open INTEGER NOT NULL);
CREATE TABLE decisions (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
            outcome TEXT NOT NULL, rule TEXT NOT NULL, request TEXT, unmet TEXT NOT NULL DEFAULT '');
INSERT INTO "decisions" VALUES(1,1.79867643767496681217e+09,'readme','Read','allowed','',NULL,'21b1f47f');
INSERT INTO "decisions" VALUES(2,1.79867643773412895199e+09,'readme','plugin_kit_desk.read or desk.read or mcp__plugin_kit_desk__read','allowed','',NULL,'');
INSERT INTO "decisions" VALUES(3,1.79867643784639668464e+09,'secret','Read','allowed','',NULL,'');
INSERT INTO "decisions" VALUES(4,1.79867643789500975611e+09,'secret','plugin_kit_desk.read or desk.read or mcp__plugin_kit_desk__read','allowed','',NULL,'');
CREATE TABLE joined (key BLOB PRIMARY KEY, conversation TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE paused (
            conversation TEXT, task TEXT, notes TEXT NOT NULL, PRIMARY KEY (conversation, task)) WITHOUT ROWID;
INSERT INTO "paused" VALUES('secret','tools:1','{"k": {"question": "May it?", "is_decided": true, "refusal": null, "has_run": true}}');
CREATE TABLE policies (path BLOB PRIMARY KEY, source BLOB NOT NULL, read TEXT NOT NULL);
CREATE TABLE progress (
            conversation TEXT, policy TEXT, matched TEXT NOT NULL, tools TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
INSERT INTO "progress" VALUES('readme','eb5424560b3420cbf4e3eda412e44301e55a81e82b3b422c52916e3b139e9dc8 in claude-code','0','[]',1);
INSERT INTO "progress" VALUES('secret','eb5424560b3420cbf4e3eda412e44301e55a81e82b3b422c52916e3b139e9dc8 in claude-code','1','[]',3);
CREATE TABLE prompts (id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, text TEXT NOT NULL, time REAL NOT NULL DEFAULT 0);
INSERT INTO "prompts" VALUES(1,'readme','Look around',1.79867643746357560152e+09);
INSERT INTO "prompts" VALUES(2,'secret','Look around',1.79867643778804135322e+09);
CREATE TABLE requests (
            id TEXT PRIMARY KEY, conversation TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL,
            binding TEXT NOT NULL, rule TEXT NOT NULL, requested REAL NOT NULL, granted REAL,
            expires REAL NOT NULL, spent REAL);
CREATE TABLE transcripts (
            conversation TEXT, part TEXT, read INTEGER NOT NULL, PRIMARY KEY (conversation, part)) WITHOUT ROWID;
INSERT INTO "transcripts" VALUES('readme','',0);
INSERT INTO "transcripts" VALUES('secret','',0);
CREATE INDEX history ON decisions (conversation, id) WHERE outcome IN ('allowed', 'approved');
CREATE INDEX unspent ON requests (binding, expires) WHERE spent IS NULL;
CREATE INDEX written ON prompts (conversation, id);
CREATE INDEX waiting ON asked (conversation);
COMMIT;
