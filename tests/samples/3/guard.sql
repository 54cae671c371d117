PRAGMA application_id = 1280534387;
PRAGMA user_version = 3;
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
INSERT INTO "decisions" VALUES(1,1.7982183262099878788e+09,'readme','Read','allowed','',NULL,'21b1f47f');
INSERT INTO "decisions" VALUES(2,1.79821832624029159545e+09,'secret','Read','allowed','',NULL,'');
CREATE TABLE policies (path BLOB PRIMARY KEY, source BLOB NOT NULL, read TEXT NOT NULL);
CREATE TABLE progress (
            conversation TEXT, policy TEXT, matched TEXT NOT NULL, tools TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
CREATE TABLE prompts (id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, text TEXT NOT NULL, time REAL NOT NULL DEFAULT 0);
INSERT INTO "prompts" VALUES(1,'readme','Look around',1.79821832620854139329e+09);
INSERT INTO "prompts" VALUES(2,'secret','Look around',1.79821832623295974735e+09);
CREATE TABLE requests (
            id TEXT PRIMARY KEY, conversation TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL,
            binding TEXT NOT NULL, rule TEXT NOT NULL, requested REAL NOT NULL, granted REAL,
            expires REAL NOT NULL, spent REAL);
CREATE INDEX history ON decisions (conversation, id) WHERE outcome IN ('allowed', 'approved');
CREATE INDEX unspent ON requests (binding, expires) WHERE spent IS NULL;
CREATE INDEX written ON prompts (conversation, id);
CREATE INDEX waiting ON asked (conversation);
COMMIT;
