PRAGMA application_id = 1280534387;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE admissions (
            conversation TEXT, policy TEXT, binding TEXT NOT NULL, rule TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
CREATE TABLE decisions (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
            outcome TEXT NOT NULL, rule TEXT NOT NULL, request TEXT);
INSERT INTO "decisions" VALUES(1,1.79821741051948094363e+09,'ticket','read_secret','allowed','',NULL);
INSERT INTO "decisions" VALUES(2,1.79821741052402234075e+09,'ticket','send_message','allowed','',NULL);
CREATE TABLE progress (
            conversation TEXT, policy TEXT, matched TEXT NOT NULL, tools TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
INSERT INTO "progress" VALUES('ticket','fab1b5ca74648a6df0a78886fc728976db6e34bcc0b4f0334c82685f722c1b40','1','[]',1);
CREATE TABLE prompts (id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO "prompts" VALUES(1,'ticket','Tell pat@example.org');
CREATE TABLE requests (
            id TEXT PRIMARY KEY, conversation TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL,
            binding TEXT NOT NULL, rule TEXT NOT NULL, requested REAL NOT NULL, granted REAL,
            expires REAL NOT NULL, spent REAL);
CREATE INDEX history ON decisions (conversation, id) WHERE outcome IN ('allowed', 'approved');
CREATE INDEX unspent ON requests (binding, expires) WHERE spent IS NULL;
CREATE INDEX written ON prompts (conversation, id);
COMMIT;
