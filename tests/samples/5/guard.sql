PRAGMA application_id = 1280534387;
PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE admissions (
            conversation TEXT, policy TEXT, binding TEXT NOT NULL, rule TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
CREATE TABLE asked (
            id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, call TEXT NOT NULL, tool TEXT NOT NULL, unmet TEXT NOT NULL,
            rule TEXT NOT NULL, is_open INTEGER NOT NULL);
CREATE TABLE copies (
            id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL, origin BLOB NOT NULL, maker TEXT NOT NULL,
            is_literal INTEGER NOT NULL, stamp TEXT NOT NULL, size INTEGER, held BLOB NOT NULL, doubt BLOB NOT NULL,
            UNIQUE (path, origin));
INSERT INTO "copies" VALUES(1,X'2F6170702F636F70792E747874',X'2F6170702F2E656E76','maker',0,'',NULL,X'',X'');
CREATE TABLE decisions (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
            outcome TEXT NOT NULL, rule TEXT NOT NULL, request TEXT, unmet TEXT NOT NULL DEFAULT '');
INSERT INTO "decisions" VALUES(1,1.79890515147805213932e+09,'maker','Bash','allowed','',NULL,'');
INSERT INTO "decisions" VALUES(2,1.79890515148348498339e+09,'maker','Read','allowed','',NULL,'');
INSERT INTO "decisions" VALUES(3,1.79890515148745870586e+09,'result','Read','allowed','',NULL,'82682ab9');
INSERT INTO "decisions" VALUES(4,1.79890515148928642266e+09,'result','$credential','allowed','(in the result of Read)',NULL,'');
CREATE TABLE fingerprints (
            conversation TEXT, fingerprint BLOB, origin BLOB,
            PRIMARY KEY (conversation, fingerprint, origin)) WITHOUT ROWID;
INSERT INTO "fingerprints" VALUES('maker',X'0010345BE6D0DF4DD2',X'2F6170702F2E656E76');
INSERT INTO "fingerprints" VALUES('result',X'002866A24198F1FCCB',X'2463726564656E7469616C');
CREATE TABLE joined (key BLOB PRIMARY KEY, conversation TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE paused (
            conversation TEXT, task TEXT, notes TEXT NOT NULL, PRIMARY KEY (conversation, task)) WITHOUT ROWID;
CREATE TABLE policies (path BLOB PRIMARY KEY, source BLOB NOT NULL, read TEXT NOT NULL);
CREATE TABLE progress (
            conversation TEXT, policy TEXT, matched TEXT NOT NULL, tools TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
INSERT INTO "progress" VALUES('maker','4e224451583d8077eea294ade8bacded06dc1c6e4efcc6949388daf16d9b4a64','1','[]',1);
CREATE TABLE prompts (id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, text TEXT NOT NULL, time REAL NOT NULL DEFAULT 0);
INSERT INTO "prompts" VALUES(1,'maker','Look around',1.7989051514661598206e+09);
CREATE TABLE requests (
            id TEXT PRIMARY KEY, conversation TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL,
            binding TEXT NOT NULL, rule TEXT NOT NULL, requested REAL NOT NULL, granted REAL,
            expires REAL NOT NULL, spent REAL);
CREATE TABLE salt(salt);
INSERT INTO "salt" VALUES(X'5297A84B9B0FCC2FC825C3611F7B640E');
CREATE TABLE transcripts (
            conversation TEXT, part TEXT, read INTEGER NOT NULL, PRIMARY KEY (conversation, part)) WITHOUT ROWID;
CREATE INDEX history ON decisions (conversation, id) WHERE outcome IN ('allowed', 'approved');
CREATE INDEX unspent ON requests (binding, expires) WHERE spent IS NULL;
CREATE INDEX written ON prompts (conversation, id);
CREATE INDEX waiting ON asked (conversation);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('copies',1);
COMMIT;
