PRAGMA application_id = 1280534387;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE admissions (
            conversation TEXT, policy TEXT, binding TEXT NOT NULL, rule TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
CREATE TABLE decisions (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
            outcome TEXT NOT NULL, rule TEXT NOT NULL, request TEXT);
INSERT INTO "decisions" VALUES(1,1.79817353831244134904e+09,'ticket','read_secret','allowed','',NULL);
INSERT INTO "decisions" VALUES(2,1.7981735383136360645e+09,'ticket','read_file','allowed','',NULL);
INSERT INTO "decisions" VALUES(3,1.79817353831442165376e+09,'ticket','publish_file','held','ask publish_file (back to back)','72031e55af85088a');
INSERT INTO "decisions" VALUES(4,1.7981735383160579204e+09,'ticket','publish_file','held','ask publish_file (back to back)','f0ca880ec8a9722e');
INSERT INTO "decisions" VALUES(5,1.79817353831737542155e+09,'ticket','publish_file','held','ask publish_file (back to back)','15433fff2598f450');
INSERT INTO "decisions" VALUES(6,1.79817353831895947449e+09,'ticket','publish_file','granted','ask publish_file (back to back)','72031e55af85088a');
INSERT INTO "decisions" VALUES(7,1.79817353832163834576e+09,'ticket','publish_file','granted','ask publish_file (back to back)','f0ca880ec8a9722e');
INSERT INTO "decisions" VALUES(8,1.79817353832432556153e+09,'ticket','publish_file','approved','ask publish_file (back to back)','72031e55af85088a');
CREATE TABLE progress (
            conversation TEXT, policy TEXT, matched TEXT NOT NULL, tools TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID;
INSERT INTO "progress" VALUES('ticket','3daaf1cfa5783347260be6aeacaa9a7584353b4ae957b52762be799e20128b2a','1','["read_file", "read_secret"]',2);
CREATE TABLE requests (
            id TEXT PRIMARY KEY, conversation TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL,
            binding TEXT NOT NULL, rule TEXT NOT NULL, requested REAL NOT NULL, granted REAL,
            expires REAL NOT NULL, spent REAL);
INSERT INTO "requests" VALUES('72031e55af85088a','ticket','publish_file','{"path": "spent"}','2b28e87b6850bfa85c4f177e75c824ea56d253a0ece455adfdc1172b370d3515','ask publish_file (back to back)',1.79817353831436467165e+09,1.79817353831889581677e+09,1.79817443831889581685e+09,1.79817353832428455354e+09);
INSERT INTO "requests" VALUES('f0ca880ec8a9722e','ticket','publish_file','{"path": "granted"}','8bf8961c9b97143bacec26f626d8eb81fbe80d49409990a3f20d7fb75d13a8b4','ask publish_file (back to back)',1.79817353831599831583e+09,1.79817353832157087326e+09,1.79817443832157087321e+09,NULL);
INSERT INTO "requests" VALUES('15433fff2598f450','ticket','publish_file','{"path": "waiting"}','c447192a135fe3d4c39afd2cc6f357b52fe55dad9a120f2b5629ba4059b70911','ask publish_file (back to back)',1.79817353831735134129e+09,NULL,1.79825993831735134122e+09,NULL);
CREATE INDEX history ON decisions (conversation, id) WHERE outcome IN ('allowed', 'approved');
CREATE INDEX unspent ON requests (binding, expires) WHERE spent IS NULL;
COMMIT;
