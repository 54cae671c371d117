PRAGMA application_id = 0;
PRAGMA user_version = 0;
BEGIN TRANSACTION;
CREATE TABLE _leakset_files (
        plan INTEGER NOT NULL, path TEXT NOT NULL, old_hash TEXT, data BLOB, mode INTEGER, mtime_ns INTEGER);
INSERT INTO "_leakset_files" VALUES(2,'inbox/7.txt','59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa',NULL,NULL,NULL);
INSERT INTO "_leakset_files" VALUES(2,'done/7.txt',NULL,X'7363616E',420,1798173538337453722);
CREATE TABLE _leakset_meta (format INTEGER NOT NULL, database TEXT NOT NULL);
INSERT INTO "_leakset_meta" VALUES(1,'app.db');
CREATE TABLE _leakset_plans (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL, committed REAL NOT NULL,
        stage TEXT NOT NULL, reason TEXT NOT NULL, send TEXT, replay_key TEXT, send_digest TEXT,
        approval TEXT UNIQUE);
INSERT INTO "_leakset_plans" VALUES(1,'first','5e3f7ff1012043a419ad68d29a117de4306f7a5dab8236119185dfb3915f6db6',1.79817353834625315669e+09,'done','',NULL,NULL,NULL,NULL);
INSERT INTO "_leakset_plans" VALUES(2,'second','802ade47ddbc4cf5322d0648136e45ca8f66a5c2d21313c36432e6b8aee5fd24',1.79817353836018395431e+09,'committed','','{"args": {"to": 7}, "call": "notify", "replay_key": "second"}','["notify", "second"]','346f317d6fc26c90e666e271e69cfbdc264e1ee42612ebbe1d555883f82173a0',NULL);
CREATE TABLE customers (id, tier);
INSERT INTO "customers" VALUES(7,'pro');
CREATE INDEX _leakset_unfinished ON _leakset_plans (number) WHERE stage != 'done';
CREATE INDEX _leakset_keys ON _leakset_plans (replay_key) WHERE replay_key IS NOT NULL;
COMMIT;
